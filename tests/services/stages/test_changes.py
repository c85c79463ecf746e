"""Edits, reposts, deletions and loose replies, through the aggregator and `forget`."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from msgspec.structs import replace

import invented
from deployments import everything, messages, snapshot
from hearsay.stages.aggregator import Aggregator
from hearsay.stages.features import FeatureWorker
from hearsay.stages.scorer import Scorer
from hearsay.store.posts.threads import load_threads
from hearsay_shared.changes import Deletion, Repost
from hearsay_shared.posts import Author
from hearsay_shared.threads import window_of
from invented import START, post, write


def loose(thread_id, number, parent):
    return replace(post(thread_id, number), thread_id=parent, parent_id=parent, loose=True)


def story(name):
    """Changes, and the posts that they must leave."""
    source = post(name, text="First")
    edit = replace(source, text="Second", edited_at=START + timedelta(1), edit_ids=(f"{name}-e",))
    chain = [loose(name, 1, f"{name}-e"), *(loose(name, n, f"{name}-{n - 1}") for n in range(2, 6))]
    firm = [post(name, number) for number in range(6, 40)]
    firm[3] = replace(firm[3], author=Author(f"{name}-gone", f"{name}-Handle"))
    reposts = [Repost(f"{name}-r{n}", to, START) for n, to in enumerate([name, name, f"{name}-e"])]
    deletions = [Deletion(post_id=f"{name}-{each}") for each in (3, 38, "r0")]
    changes = [source, edit, *chain, *firm, *reposts, *deletions, Deletion(author=f"{name}-handle")]
    placed = [replace(each, thread_id=name, loose=False) for each in chain]
    placed[0] = replace(placed[0], parent_id=name)
    gone = {f"{name}-{number}" for number in (3, 9, 38)}
    return changes, [replace(edit, edit_ids=()), *(p for p in placed + firm if p.id not in gone)]


def assert_stored(database, name, expected):
    [thread] = database.run(load_threads, [name]).values()
    assert (thread.window, thread.post_count) == (window_of(expected), len(expected))
    found = database.rows("SELECT post_id, thread_id FROM posts WHERE post_id ~ :n", n=f"^{name}")
    assert sorted(found) == sorted((each.id, name) for each in expected)
    assert database.rows("SELECT count(*) FROM reposts WHERE original_id = :n", n=name) == [(2,)]


def test_order_repeats_and_batching_change_nothing(database):
    for seed in range(25):
        chance, name = random.Random(seed), f"s{seed}x"
        changes, expected = story(name)
        arrivals = chance.sample(changes * 2, 2 * len(changes))
        size = chance.choice([2, 7, 30, 200])
        for start in range(0, len(arrivals), size):
            Aggregator(database).process(messages(arrivals[start : start + size]))
        assert_stored(database, name, expected)
    before = snapshot(database)
    assert Aggregator(database).process(messages(changes)) == []
    assert snapshot(database) == before
    assert database.rows("SELECT * FROM dead_letters") == []


def test_copies_of_the_aggregator_miss_nothing_of_each_other(database):
    for seed in range(4):
        changes, expected = story(name := f"s{seed}x")
        random.Random(seed).shuffle(changes)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda each: Aggregator(database).process(messages([each])), changes))
        assert_stored(database, name, expected)


def test_replies_in_a_circle_are_stored_once(database):
    for seed in range(20):
        chance, name = random.Random(seed), f"c{seed}"
        circle = [loose(name, number, f"{name}-{number % 5 + 1}") for number in range(1, 6)]
        arrivals, size = chance.sample(circle * 3, 15), chance.choice([1, 2, 3, 15])
        for start in range(0, 15, size):
            assert Aggregator(database).process(messages(arrivals[start : start + size])) == []
    assert database.rows("SELECT count(*), count(DISTINCT post_id) FROM posts") == [(100, 100)]


def test_another_text_under_a_stored_id_is_a_dead_letter(database):
    for text in ("One", "Two", "Two"):
        Aggregator(database).process(messages([post("a", text=text)]))
    assert database.rows("SELECT text FROM posts") == [("One",)]
    assert database.rows("SELECT post_id, payload ~ 'Two' FROM dead_letters") == [("a", True)]


SECRETS = ("Zanzibar", "quokka", "987654")
CSV = f"""\
id,text,created_at,parent_id,author,author_id,author_followers
s1,"{invented.RUMORS[0].format(n=12, place="harbor")}",2026-03-25 08:00,,ada,1,50
r1,Zanzibar told me,2026-03-25 08:01,s1,quokka,2,987654
r2,Is this true?,2026-03-25 08:02,r1,bo,3,10
"""


@pytest.mark.parametrize("arguments", [("r1",), ("--author", "@Quokka"), ("--author", "2")])
def test_forget_leaves_no_trace_rescores_and_lasts(hearsay, database, model, tmp_path, arguments):
    file = write(tmp_path / "posts.csv", f"{CSV}r1,Zanzibar again,never,,quokka\n".encode())
    hearsay("replay", file)
    assert all(each in everything(database) for each in SECRETS)
    assert "erased 1 post." in hearsay("forget", *arguments).out
    for _ in range(2):
        assert not any(each in everything(database) for each in SECRETS)
        found = json.loads(hearsay("explain", "s1", "--json").out)
        assert {each["post_id"] for each in found["posts"]} == {"s1", "r2"}
        [thread] = database.run(load_threads, ["s1"]).values()
        assert found["p_rumor"] == pytest.approx(model.score([thread.window])[0].p_rumor, abs=1e-3)
        hearsay("replay", file)


def test_forgetting_a_source_takes_its_scores_and_its_claim(hearsay, database, tmp_path):
    hearsay("replay", write(tmp_path / "posts.csv", CSV.encode()), "--notify")
    assert hearsay("forget", "s1", "unknown").out.splitlines() == [
        "s1: erased 1 post. Any later copy will be refused.",
        "unknown: nothing was stored. Any later copy will be refused.",
    ]
    assert "explosion" not in everything(database)
    for table in ("scores", "claims", "due_threads"):
        assert database.rows(f"SELECT * FROM {table}") == []
    assert database.rows("SELECT status, source_posted_at FROM alerts") == [("deleted", None)]
    assert hearsay("explain", "s1").failed_with("was deleted")
    assert hearsay("forget").failed_with("name a post")
    assert hearsay("forget", "@ada").failed_with("use --author")


@pytest.mark.parametrize("deleted", ["a", "a-1"])
def test_a_window_in_flight_brings_no_deleted_post_back(database, model, deleted):
    aggregator = Aggregator(database)
    in_flight = aggregator.process(messages(invented.thread("a", 2)))
    in_flight += aggregator.process(messages([Deletion(post_id=deleted)]))
    features = FeatureWorker(model.bundle, "cpu").process(in_flight)
    Scorer(database, model.bundle, "cpu").process(features)
    assert database.rows("SELECT post_ids FROM scores") == ([] if deleted == "a" else [(["a"],)])
    assert database.rows("SELECT 1 FROM dead_letters UNION SELECT 1 FROM due_threads") == []


def test_later_files_add_to_stored_threads_and_cannot_reuse_their_ids(hearsay, database, tmp_path):
    hearsay("replay", write(tmp_path / "first.csv", CSV.encode()))
    more = b"id,text,created_at,parent_id\nr3,Me too,2026-03-25 09:00,r2\n"
    run = hearsay("replay", write(tmp_path / "more.csv", more))
    assert "scored 1 thread" in run.out
    assert database.rows("SELECT origin, post_count FROM thread_scores") == [("first.csv", 4)]

    hearsay("replay", write(tmp_path / "gone.jsonl", {"id": "r1", "action": "delete"}))
    assert database.rows("SELECT post_count FROM thread_scores") == [(3,)]

    before = snapshot(database)
    other = write(tmp_path / "other.csv", more.replace(b"r3", b"s1"))
    assert hearsay("replay", other).failed_with("the id s1 is already that of a post")
    assert snapshot(database) == before
