import json
import shutil
from pathlib import Path

import pytest

from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Label, Veracity
from invented import pack, tweet, write, write_thread


def only_thread(path):
    [conversation] = read_dataset([path]).conversations
    return conversation


@pytest.fixture
def rumors(tmp_path):
    return tmp_path / "flood-all-rnr-threads" / "rumours"


@pytest.mark.parametrize("mode", ["w:gz", "w:bz2", "w:xz", "w"])
def test_an_archive_reads_like_its_folder_whatever_its_name(pheme, tmp_path, mode):
    dataset = read_dataset([pheme])
    assert len(dataset.conversations) == 20
    assert sum(len(each.posts) for each in dataset.conversations) == 60
    assert read_dataset([pack(pheme, tmp_path / "PHEME_veracity.tar.bz2", mode)]) == dataset


def test_an_event_or_a_thread_reads_like_its_part_of_the_whole(pheme, monkeypatch):
    fire = read_dataset([pheme]).only("Fire")
    assert read_dataset([pheme / "fire-all-rnr-threads"]) == fire
    first = fire.conversations[0]
    monkeypatch.chdir(pheme / "fire-all-rnr-threads" / "rumours" / first.thread_id)
    assert only_thread(Path()) == first


def test_a_thread_copied_out_and_renamed_keeps_its_id_and_label(rumors, tmp_path):
    annotation = {"is_rumour": "rumour", "misinformation": 1}
    folder = write_thread(rumors, tweet(1), [tweet(2)], annotation)
    thread = only_thread(shutil.copytree(folder, tmp_path / "my thread"))
    assert (thread.thread_id, thread.event) == ("1", None)
    assert thread.label == Label(True, Veracity.FALSE)
    assert {post.thread_id for post in thread.posts} == {"1"}


def test_linked_folders_are_followed_once(pheme, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "pheme").symlink_to(pheme)
    (pheme / "loop").symlink_to(pheme)
    assert len(read_dataset([tmp_path / "links"]).conversations) == 20


def test_the_older_release_has_no_veracity_and_merges_with_the_newer(rumors, tmp_path):
    older = tmp_path / "pheme-rnr-dataset"
    write_thread(older / "flood" / "rumours", tweet(1), [tweet(2)], source_folder="source-tweet")
    assert (only_thread(older).event, only_thread(older).label) == ("flood", Label(True))

    write_thread(rumors, tweet(1), [tweet(3)], {"misinformation": 0, "true": 1})
    [merged] = read_dataset([older, rumors]).conversations
    assert [post.id for post in merged.posts] == ["1", "2", "3"]
    assert merged.label == Label(True, Veracity.TRUE)


def test_the_copy_of_the_source_among_the_reactions_never_counts(rumors):
    folder = write_thread(rumors, tweet(1), [tweet(1, user={"followers_count": 999})])
    assert [post.author.followers for post in only_thread(folder).posts] == [1]


def test_replies_with_an_absent_parent_or_none_stay_in_posting_order(rumors):
    replies = [tweet(2, minute=9, parent=404), tweet(3, minute=4)]
    folder = write_thread(rumors, tweet(1), replies)
    write(folder / "structure.json", {"1": []})
    found = [(post.id, post.parent_id) for post in only_thread(folder).posts]
    assert found == [("1", None), ("3", None), ("2", "404")]


def test_files_of_macos_and_a_byte_order_mark_change_nothing(rumors, tmp_path):
    folder = write_thread(rumors, tweet(1), [tweet(2)])
    clean = only_thread(folder)
    for name in (".DS_Store", "._annotation.json", "reactions/._2.json", "source-tweets/._1.json"):
        write(folder / name, b"\0\5\26\7")
    saved = json.dumps(tweet(2), indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    write(folder / "reactions/2.json", saved)
    assert only_thread(folder) == clean
    assert only_thread(pack(rumors.parent, tmp_path / "event.tgz")) == clean


@pytest.mark.parametrize(
    ("annotation", "veracity"),
    [
        ({"misinformation": "1", "true": 0}, Veracity.FALSE),
        ({"misinformation": 1}, Veracity.FALSE),
        ({"misinformation": "0", "true": "1"}, Veracity.TRUE),
        ({"misinformation": 0, "true": "0"}, Veracity.UNVERIFIED),
        ({"misinformation": "0"}, Veracity.UNVERIFIED),
        ({"is_rumour": "rumour"}, None),
    ],
)
def test_flags_give_the_veracity(rumors, annotation, veracity):
    thread = only_thread(write_thread(rumors, tweet(1), annotation=annotation))
    assert thread.label == Label(True, veracity)


@pytest.mark.parametrize("said", ["unclear", "rumour"])
def test_the_folder_decides_whether_it_is_a_rumor(tmp_path, said):
    folder = tmp_path / "flood" / "non-rumours"
    write_thread(folder, tweet(1), annotation={"is_rumour": said, "misinformation": 1})
    assert only_thread(folder).label == Label(False)


@pytest.mark.parametrize(
    "content",
    [b"", b'{"id": 3', b"null", b"[]", b"\xff\xfe\xfd", b"[" * 100_000, b" " * 1_000_001],
    ids=lambda content: repr(content[:8]),
)
def test_a_broken_reply_is_a_dead_letter_and_its_neighbors_go_on(rumors, content):
    folder = write_thread(rumors, tweet(1), [tweet(2)])
    write(folder / "reactions/3.json", content)
    thread = only_thread(folder)
    assert [post.id for post in thread.posts] == ["1", "2"]
    [letter] = thread.dead_letters
    assert (letter.location, letter.payload) == ("1/reactions/3.json", content)


def test_a_broken_source_leaves_its_replies_in_the_thread(rumors):
    folder = write_thread(rumors, tweet(1), [tweet(1), tweet(2)])
    write(folder / "source-tweets/1.json", b"{")
    thread = only_thread(folder)
    assert [(post.thread_id, post.id) for post in thread.posts] == [("1", "2")]
    assert len(thread.dead_letters) == 1


@pytest.mark.parametrize("annotation", [b"{", {"misinformation": 1, "true": 1}])
def test_a_broken_annotation_costs_only_the_veracity(rumors, annotation):
    thread = only_thread(write_thread(rumors, tweet(1), annotation=annotation))
    assert (thread.label, len(thread.dead_letters)) == (Label(True), 1)


def test_a_thread_copied_out_of_rumoureval_keeps_its_replies(rumors):
    folder = write_thread(rumors, tweet(1), source_folder="source-tweet")
    write(folder / "replies/2.json", tweet(2))
    assert len(only_thread(folder).posts) == 2


@pytest.mark.parametrize("mode", ["w:gz", "w:bz2", "w:xz", "w"])
@pytest.mark.parametrize("share", [0.02, 0.25, 0.5, 0.9])
def test_a_cut_off_archive_is_refused(pheme, tmp_path, mode, share):
    archive = pack(pheme, tmp_path / "archive", mode)
    whole = archive.read_bytes()
    archive.write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(HearsayError, match="cut off"):
        read_dataset([archive])


def test_each_source_is_announced_as_it_will_be_given(pheme):
    announced = []
    dataset = read_dataset([pheme], on_source=announced.append)
    sources = {post for each in dataset.conversations for post in each.posts if post.is_source}
    assert (len(announced), set(announced)) == (20, sources)


def test_an_archive_that_lacks_only_its_checksum_is_refused(pheme, tmp_path):
    archive = pack(pheme, tmp_path / "archive")
    archive.write_bytes(archive.read_bytes()[:-4])
    with pytest.raises(HearsayError, match="cut off"):
        read_dataset([archive])
