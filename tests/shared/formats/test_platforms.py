"""Files from X and Jetstream. The posts are invented."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.formats import bluesky
from hearsay_shared.formats.fields import read_or_refuse
from hearsay_shared.formats.x.v1 import read_tweet
from hearsay_shared.formats.x.v2 import read_v2
from invented import tweet, write

FIRST, SECOND = "1576000000000000001", "1576000300000000002"
USER = {"id": "7", "username": "ada", "verified": True, "public_metrics": {"followers_count": 5}}


def v2(tweet_id, text="Hi", **references):
    return {
        "id": tweet_id,
        "text": text,
        "author_id": "7",
        "created_at": "2022-10-01T00:07:00.000Z",
        "referenced_tweets": [{"type": kind, "id": to} for kind, to in references.items()],
    }


def event(key, record=None, collection=bluesky.POST, operation="create"):
    commit = {"operation": operation, "collection": collection, "rkey": key, "record": record}
    return {
        "did": "did:plc:a",
        "time_us": 1_700_000_000_000_000,
        "kind": "commit",
        "commit": commit,
    }


@pytest.fixture
def read(tmp_path):
    def read(*records):
        lines = "\n".join(map(json.dumps, records)).encode()
        dataset = read_dataset([write(tmp_path / "posts", lines)])
        dataset.posts = {post.id: post for each in dataset.conversations for post in each.posts}
        dataset.reach = {(each.id, each.original_id) for each in dataset.reposts}
        return dataset

    return read


def test_a_page_and_its_flattened_form_give_the_same(read):
    original = v2("1", "A long one… https://t.co/x") | {
        "note_tweet": {"text": "A long one &amp; more"}
    }
    tweets = [v2("2", "RT", retweeted="1"), v2("3", quoted="1"), v2("4", replied_to="1")]
    page = read({"data": tweets, "includes": {"users": [USER], "tweets": [original]}})
    for each in tweets:
        each["author"] = USER
        each["referenced_tweets"][0] |= original | {"author": USER}
    flat = read(*tweets, {"meta": {"result_count": 0}})
    assert (flat.posts, flat.reach) == (page.posts, {("2", "1"), ("3", "1")})
    assert {key: post.thread_id for key, post in page.posts.items()} == {
        "1": "1",
        "3": "3",
        "4": "1",
    }
    assert (page.posts["1"].text, page.posts["1"].author.followers) == ("A long one & more", 5)


@pytest.mark.parametrize("order", [1, -1])
def test_the_whole_text_beats_a_cut_copy(read, order):
    cut = tweet(1, "It goes o… https://t.co/abc")
    dataset = read(*[cut, cut | {"extended_tweet": {"full_text": "It goes on"}}][::order])
    assert (dataset.posts["1"].text, dataset.dead_letters) == ("It goes on", [])


@pytest.mark.parametrize("order", [1, -1])
def test_an_edit_keeps_the_first_id_and_deleting_any_version_deletes_it(read, order):
    edit = v2(SECOND, "New") | {
        "edit_history_tweet_ids": [FIRST, SECOND],
        "conversation_id": SECOND,
    }
    reply = v2("9", replied_to=SECOND) | {"conversation_id": SECOND}
    records = [v2(FIRST, "Old"), edit, reply][::order]
    posts = read(*records).posts
    assert {key: (post.thread_id, post.parent_id, post.text) for key, post in posts.items()} == {
        FIRST: (FIRST, None, "New"),
        "9": (FIRST, FIRST, "Hi"),
    }
    deleted = read(*records, {"data": {"delete": {"tweet": {"id": SECOND}}}})
    assert list(deleted.posts) == ["9"]
    assert {each.post_id for each in deleted.deletions} == {FIRST, SECOND}


@pytest.mark.parametrize(
    ("year", "kind", "verified"),
    [(2021, None, True), (2024, "blue", None), (2024, "business", True)],
)
def test_a_badge_that_can_be_bought_is_unknown(read, year, kind, verified):
    record = v2("1") | {"created_at": f"{year}-01-01", "author": USER | {"verified_type": kind}}
    assert read(record).posts["1"].author.verified is verified


def test_a_v1_capture(read):
    dataset = read(
        tweet(3, parent=2),
        {"limit": {"track": 5}},
        {"statuses": [tweet(2, parent=1), tweet(4, "RT", retweeted_status=tweet(1))]},
        tweet(5, quoted_status_id_str="1"),
        tweet(6, parent=99),
        tweet(7),
        {"delete": {"status": {"id": 7, "id_str": "7"}}},
    )
    threads = {key: post.thread_id for key, post in dataset.posts.items()}
    assert threads == {"1": "1", "2": "1", "3": "1", "5": "5", "6": "99"}
    assert (dataset.reach, dataset.dead_letters) == ({("4", "1"), ("5", "1")}, [])


def test_both_jetstream_protocols_give_whole_links_and_no_future_time(read):
    def link(start, end):
        index = {"byteStart": start, "byteEnd": end}
        return {"index": index, "features": [{"uri": "https://example.org/a/b"}]}

    quoted = f"at://did:plc:b/{bluesky.POST}/0"
    old = event(
        "1",
        {
            "text": "Café example.org/a... here",
            "createdAt": "2099-01-01T00:00:00Z",
            "facets": [link(6, 22), link(23, 27), link(90, 99)],
            "embed": {"record": {"record": {"uri": quoted}}},
        },
    )
    payload = {"did": old["did"], "time": "2023-11-14T22:13:20.000000Z", **old["commit"]}
    first, second = read(old), read({"$type": "message", "payload": payload})
    [post] = first.posts.values()
    assert (first.posts, first.reach) == (second.posts, {(post.id, quoted)})
    assert post.text == "Café https://example.org/a/b here"
    assert post.posted_at == datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from paths(inner, (*path, key))


RECORDS = [
    {
        "data": [v2("2", quoted="1") | {"edit_history_tweet_ids": ["1", "2"]}],
        "includes": {"users": [USER], "tweets": [v2("1")]},
    },
    tweet(4, retweeted_status=tweet(1)),
    event("1", {"text": "a.b", "reply": {"root": {"uri": "x"}}, "createdAt": "2020-01-01"}),
    event("1", {"subject": {"uri": "x"}}, bluesky.REPOST),
]
ODD = [None, True, -1, 1e300, 10**30, "", "\0\ud800", "x" * 300, "0001-01-01", [], [[]], {"a": {}}]


@given(st.data())
def test_any_field_of_any_type_gives_changes_or_a_dead_letter(data):
    for record in json.loads(json.dumps(RECORDS)):
        *path, last = data.draw(st.sampled_from(list(paths(record))[1:]))
        inner = record
        for key in path:
            inner = inner[key]
        inner[last] = data.draw(st.sampled_from(ODD))
        found = [
            *read_v2(record, "here"),
            *bluesky.read_event(record, "here"),
            *read_or_refuse(read_tweet, record, "here"),
        ]
        assert found


def test_xs_renamed_fields_give_the_same_posts_as_the_old_ones(tmp_path):
    def page(word):
        first, second = "1900000000000000001", "1900000000000000002"
        source = {"id": "1", "text": "Cut…", f"note_{word}": {"text": "Whole"}}
        reply = {"id": second, "text": "Edited", f"edit_history_{word}_ids": [first, second]}
        reply[f"referenced_{word}s"] = [{"type": "replied_to", "id": "1"}]
        source["created_at"] = reply["created_at"] = "2026-03-12T08:00:00Z"
        content = {"data": [reply], "includes": {f"{word}s": [source]}}
        return read_dataset([write(tmp_path / "page.json", content)]).conversations

    [thread] = page("post")
    assert [thread] == page("tweet")
    assert [(each.id[-1], each.text) for each in thread.posts] == [("1", "Whole"), ("1", "Edited")]
