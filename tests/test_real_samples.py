"""Real output of X's API v2 and of Jetstream. What each file must give is counted here anew."""

import json
from collections import defaultdict
from contextlib import suppress

import pytest

from deployments import everything
from invented import write


def records(path):
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):
            yield json.loads(line)


def tweets_within(value):
    if isinstance(value, dict) and "conversation_id" in value:
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from tweets_within(inner)


def stored(database):
    posts = dict(database.rows("SELECT post_id, thread_id FROM posts"))
    return posts, dict(database.rows("SELECT thread_id, reach FROM thread_scores"))


@pytest.mark.parametrize(
    ("name", "posts", "scored", "broken"),
    [
        ("brexit", 88, 71, 0),
        ("flat", 117, 67, 0),
        ("streaming_output_with_error", 11, 8, 1),
        ("two_tweets", 1, 1, 0),
    ],
)
def test_tweets(hearsay, database, real_sample, name, posts, scored, broken):
    path = real_sample(f"x-api-v2/{name}.jsonl")
    threads, authors, sharers = {}, {}, defaultdict(set)
    for tweet in {each["id"]: each for each in tweets_within(list(records(path)))}.values():
        named = {each["type"]: each["id"] for each in tweet.get("referenced_tweets", ())}
        authors[tweet["id"]] = tweet["author_id"]
        sharers[named.get("retweeted") or named.get("quoted")].add(tweet["author_id"])
        if "retweeted" not in named:
            threads[tweet["id"]] = tweet["conversation_id"]
    assert hearsay("replay", path).code == 0
    sources = {key: len(sharers[key] - {authors[key]}) for key in threads if key == threads[key]}
    assert stored(database) == (threads, sources)
    assert (len(threads), len(sources)) == (posts, scored)
    assert database.rows("SELECT count(*) FROM dead_letters") == [(broken,)]
    assert database.rows("SELECT count(*) FROM posts WHERE text ~ '&(amp|gt|lt);'") == [(0,)]


@pytest.mark.parametrize("names", [("before", "after"), ("after", "before")])
def test_an_edit(hearsay, database, real_sample, names):
    [edit] = next(records(real_sample("x-api-v2/edited_after.jsonl")))["data"]
    [first] = next(records(real_sample("x-api-v2/edited_before.jsonl")))["data"]
    for name in names:
        hearsay("replay", real_sample(f"x-api-v2/edited_{name}.jsonl"))
    [(post_id, text, posted_at)] = database.rows("SELECT post_id, text, posted_at FROM posts")
    assert (post_id, text) == (first["id"], edit["text"])
    assert posted_at == posted_at.fromisoformat(first["created_at"])
    assert json.loads(hearsay("explain", edit["id"], "--json").out)["thread_id"] == first["id"]


def test_deletions_and_counts(hearsay, database, real_sample, tmp_path):
    path = real_sample("x-api-v2/tweets_compliance.jsonl")
    one, other = (
        write(
            tmp_path / each["id"],
            {"id": each["id"], "text": "Zanzibar", "created_at": "2019-09-09"},
        )
        for each in records(path)
    )
    hearsay("replay", one)
    assert "Deletions applied: 2." in hearsay("replay", path).out
    hearsay("replay", other)
    assert "Zanzibar" not in everything(database)
    run = hearsay("replay", real_sample("x-api-v2/counts.jsonl"))
    assert run.failed_with("counts.jsonl holds no posts: it has only counts of tweets")


def test_jetstream(hearsay, database, real_sample):
    path = real_sample("bluesky/jetstream-v1.jsonl")
    assert hearsay("replay", path).code == 0
    threads = {}
    for event in records(path):
        commit = event.get("commit", {})
        if commit.get("collection") == "app.bsky.feed.post" and "record" in commit:
            address = f"at://{event['did']}/app.bsky.feed.post/{commit['rkey']}"
            threads[address] = commit["record"].get("reply", {}).get("root", {}).get("uri", address)
    assert stored(database) == (threads, {key: 0 for key in threads if threads[key] == key})
    assert database.rows("""
        SELECT (SELECT count(*) FROM posts), (SELECT count(*) FROM reposts),
               (SELECT count(*) FROM tombstones), (SELECT count(*) FROM dead_letters)
    """) == [(17, 15, 1, 0)]
