"""One suite for both runners. The offline score is the reference."""

import random
import uuid

import pytest
from msgspec.structs import replace

import invented
from deployments import deploy, eventually, messages, snapshot
from hearsay_shared.changes import Deletion, Repost
from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.posts import Author


@pytest.fixture(scope="module", params=["embedded", "kafka"])
def system(request, new_database_url, tmp_path_factory):
    kafka = request.getfixturevalue("kafka_address") if request.param == "kafka" else None
    with deploy(new_database_url(), tmp_path_factory.mktemp("logs"), kafka) as deployment:
        yield deployment


@pytest.fixture
def command(system, hearsay, monkeypatch):
    for name, value in system.environment.items():
        monkeypatch.setenv(name, value)
    return hearsay


def new_thread(size, rumor=True):
    return invented.thread(uuid.uuid4().hex, size, rumor)


def of_thread(system, posts, query):
    return system.rows(f"{query} WHERE thread_id = :id ORDER BY 1", id=posts[0].thread_id)


def assert_matches_offline(system, model, threads):
    for posts, score in zip(threads, model.score(threads), strict=True):
        query = "SELECT post_count, p_rumor, p_true, p_false, p_unverified FROM thread_scores"
        expected = (len(posts), score.p_rumor, score.p_true, score.p_false, score.p_unverified)
        assert of_thread(system, posts, query) == [pytest.approx(expected, abs=0.01)]
        for query, parts, key in (
            ("SELECT leg, attention, effect FROM leg_explanations", score.legs, "leg"),
            ("SELECT post_id, attention, effect FROM post_explanations", score.posts, "post_id"),
            (
                "SELECT feature, attention, effect FROM feature_explanations",
                score.features,
                "feature",
            ),
        ):
            stored = {name: weights for name, *weights in of_thread(system, posts, query)}
            assert stored == {
                getattr(part, key): pytest.approx([part.attention, part.effect], abs=0.01)
                for part in parts
            }


def test_threads_in_order_get_the_offline_score(system, model):
    threads = [new_thread(size, size % 2) for size in (1, 2, 4, 13, 32, 70)]
    system.deliver([post for posts in threads for post in posts])
    assert_matches_offline(system, model, threads)


@pytest.mark.parametrize("seed", range(2))
def test_order_repeats_and_batching_change_nothing(system, model, seed):
    threads = [new_thread(size) for size in (3, 9, 40, 90)]
    arrivals = [post for posts in threads for post in posts] * 2
    random.Random(seed).shuffle(arrivals)
    system.deliver(*(arrivals[start : start + 37] for start in range(0, len(arrivals), 37)))
    assert_matches_offline(system, model, threads)


def test_a_thread_is_scored_on_the_schedule_and_at_the_end(system):
    posts = new_thread(15)
    system.deliver(posts[:4], posts[4:])
    history = of_thread(system, posts, "SELECT post_count FROM score_history")
    assert [size for (size,) in history] == [1, 2, 3, 5, 8, 13, 15]


def test_replies_are_stored_and_wait_for_their_source(system, model):
    posts = new_thread(4)
    system.deliver(posts[1:])
    assert of_thread(system, posts, "SELECT count(*) FROM posts") == [(3,)]
    assert of_thread(system, posts, "SELECT p_rumor FROM score_history") == []
    system.deliver(posts[:1])
    assert_matches_offline(system, model, [posts])


def test_a_post_outside_the_window_is_counted_without_a_new_score(system, model):
    posts = new_thread(45)
    system.deliver(posts[:20] + posts[21:])
    history = of_thread(system, posts, "SELECT * FROM score_history")
    system.deliver([posts[20]])
    assert of_thread(system, posts, "SELECT * FROM score_history") == history
    assert_matches_offline(system, model, [posts])


def test_a_live_change_between_steps_is_scored_unasked(system):
    posts = new_thread(4)
    with system.runner() as runner:
        runner.send(messages(posts, bulk=False))
        eventually(
            lambda: of_thread(system, posts, "SELECT post_count FROM thread_scores") == [(4,)],
            meanwhile=lambda: runner.send([]),
        )


def test_only_a_likely_rumor_alerts_and_only_once(system):
    rumor, chatter = new_thread(8), new_thread(8, rumor=False)
    system.deliver(rumor[:2], chatter, rumor[2:])
    assert of_thread(system, rumor, "SELECT status, revision FROM alerts") == [("raised", 1)]
    assert of_thread(system, chatter, "SELECT status FROM alerts") == []


def test_odd_and_huge_posts_are_stored_whole_and_scored(system, model):
    source, *replies = new_thread(36)
    texts = ["", "'); DROP TABLE posts; -- %s :name \\ {a,b}", *["😱" * 100_000] * 33]
    posts = [replace(source, author=Author(followers=2**63 - 1))]
    posts += [replace(post, text=text) for post, text in zip(replies, texts, strict=True)]
    posts[1] = replace(posts[1], id='a "b",{c} NULL', author=Author())
    posts[2] = replace(posts[2], parent_id=posts[2].id)
    system.deliver(posts)
    stored = of_thread(system, posts, "SELECT post_id, text FROM posts")
    assert dict(stored) == {post.id: post.text for post in posts}
    assert_matches_offline(system, model, [posts])


def test_edits_deletions_reposts_and_loose_replies_give_the_offline_score(system, model):
    source, *replies = new_thread(9)
    edit = replace(source, text="Never mind", edited_at=replies[0].posted_at)
    deep = replace(replies[-1], parent_id=replies[0].id)
    changes = [source, edit, *replies[:-1], replace(deep, thread_id=deep.parent_id, loose=True)]
    changes += [
        Deletion(post_id=replies[1].id),
        Repost(uuid.uuid4().hex, source.id, deep.posted_at),
    ]
    random.Random(0).shuffle(changes)
    system.deliver(*([each] for each in changes))
    posts = [edit, replies[0], *replies[2:-1], deep]
    assert_matches_offline(system, model, [posts])
    assert of_thread(system, posts, "SELECT reach FROM thread_scores") == [(1,)]


def test_a_replay_that_may_notify_reaches_the_outbox(system, command, tmp_path):
    row = {"id": uuid.uuid4().hex, "text": new_thread(1)[0].text, "created_at": "2026-03-25"}
    assert command("replay", invented.write(tmp_path / "posts.json", row), "--notify").code == 0
    query = "SELECT thread_id FROM notices JOIN deliveries USING (notice_id) WHERE attempts = 1"
    assert eventually(lambda: system.rows(query)) == [(row["id"],)]


def test_a_replay_returns_scored_and_a_second_changes_no_row(system, command, model, pheme):
    invented.write(next(pheme.glob("*/*/*/reactions")) / "9.json", b"{\0\xff")
    first = command("replay", pheme)
    assert "Replayed 60 posts in 20 threads" in first.out
    assert "1 broken record went to dead_letters" in first.out
    assert_matches_offline(system, model, [c.posts for c in read_dataset([pheme]).conversations])
    assert system.rows("SELECT stage, payload FROM dead_letters") == [("reader", r"{\x00\xff")]

    before = snapshot(system.database)
    assert command("replay", pheme).code == 0
    assert snapshot(system.database) == before


def test_a_real_event_gets_the_offline_scores(system, command, model, real_event):
    assert "Replayed 4,489 posts in 469 threads" in command("replay", real_event).out
    conversations = read_dataset([real_event]).conversations
    assert_matches_offline(system, model, [each.posts for each in conversations])
