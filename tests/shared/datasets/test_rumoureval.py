import pytest

from hearsay_shared.datasets.reader import read_dataset, read_datasets
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Label, Veracity
from invented import START, pack, reddit, tweet, write, write_thread

REDDIT = "training/reddit-training-data/abc"


def by_id(*paths):
    return {each.thread_id: each for each in read_dataset(paths).conversations}


def test_threads_have_their_event_split_veracity_and_stances(rumoureval, tmp_path):
    dataset = read_dataset([rumoureval])
    assert (dataset.name, len(dataset.conversations)) == ("rumoureval", 10)
    assert read_dataset([pack(rumoureval, tmp_path / "archive")]) == dataset
    threads = by_id(rumoureval)
    found = [(threads[key].event, threads[key].split) for key in ("1000", "2000", "3000", "abc")]
    assert found == [("flood", "train"), ("fire", "dev"), ("quake", "test"), ("reddit", "train")]
    assert threads["3100"].label == Label(True, Veracity.FALSE)
    assert list(threads["3100"].stances.values()) == [
        "support",
        "support",
        "deny",
        "query",
        "comment",
    ]


def test_reddit_posts_are_read(rumoureval):
    source, reply = by_id(rumoureval)["abc"].posts
    assert (source.text, source.posted_at) == ("Do geese & swans see God?", START)
    assert (reply.thread_id, reply.parent_id, reply.author.handle) == (
        "abc",
        "abc",
        "invented-user",
    )


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"kind": "more", "data": {"id": "r2"}}, "placeholder"),
        ({"kind": "Listing", "data": {"children": []}}, "no text"),
        ({"kind": "t1", "data": {"body": "Hello", "id": 2}}, "no usable id"),
        ({"kind": "t1", "data": {"body": "Hello", "id": "r2"}}, "created_utc"),
        (reddit("r2", "Hello", 1e30, "t3_abc"), "created_utc"),
    ],
)
def test_a_broken_reddit_post_is_a_dead_letter(rumoureval, record, reason):
    write(rumoureval / REDDIT / "replies/r2.json", record)
    thread = by_id(rumoureval)["abc"]
    [letter] = thread.dead_letters
    assert (len(thread.posts), letter.location) == (2, "abc/replies/r2.json")
    assert reason in letter.reason


def test_without_its_key_a_thread_is_a_rumor_of_unknown_veracity(rumoureval):
    thread = by_id(rumoureval / "test")["3000"]
    assert (thread.label, thread.stances, len(thread.posts)) == (Label(True), {}, 5)


def test_a_damaged_key_is_refused(rumoureval):
    key = {"subtaskaenglish": {"3000": "shrug"}, "subtaskbenglish": {}}
    write(rumoureval / "final-eval-key.json", key)
    with pytest.raises(HearsayError, match=r"final-eval-key\.json .* damaged.*shrug"):
        read_dataset([rumoureval])


def test_a_download_that_is_still_zipped_says_so(tmp_path):
    write(tmp_path / "download/rumoureval-2019-test-data.zip", b"PK")
    with pytest.raises(HearsayError, match="unpack its zip files"):
        read_dataset([pack(tmp_path / "download", tmp_path / "archive")])


def test_a_thread_in_both_data_sets_is_merged_for_a_replay_and_not_for_training(
    rumoureval, tmp_path
):
    write_thread(tmp_path / "pheme/flood/rumours", tweet(1000), [tweet(1099)])
    paths = [rumoureval, tmp_path / "pheme"]
    assert len(by_id(*paths)["1000"].posts) == 6
    apart = {each.name: len(each.conversations[0].posts) for each in read_datasets(paths)}
    assert apart == {"pheme": 2, "rumoureval": 5}
