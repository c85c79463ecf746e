"""`watch bluesky` and `check`, against a loopback Jetstream."""

import json
import os
import signal
import sys
import threading
from datetime import UTC, datetime, timedelta, timezone

import pytest

from deployments import eventually, everything
from hearsay.cli.analyst.watch import parse_since
from hearsay.feeds.bluesky import jetstream
from hearsay.feeds.keywords import KeywordMatcher, parse_keywords
from hearsay.store.feeds.feed_state import watching
from hearsay_shared.errors import HearsayError
from live import CHATTER, RUMOR, stored, titles, watcher
from loopback.bluesky import PROFILES
from loopback.server import Answer
from stack.processes import running


@pytest.fixture
def sky(bluesky_server):
    return bluesky_server


@pytest.fixture
def watch(database, sky):
    def open_feed(settings):
        return jetstream.BlueskyFeed(settings, database, ["harbor"])

    return lambda since=None: watcher(database, open_feed, since)


def test_the_command_alerts_once_there_is_reach_and_stops_cleanly(
    database, sky, receiver, tmp_path, monkeypatch
):
    monkeypatch.setenv("HEARSAY_PUBLIC_URL", "https://Hearsay.invalid/")
    log, command = tmp_path / "log", [sys.executable, "-m", "hearsay", "watch", "bluesky", "Harbor"]
    with running(command, log, os.environ) as process:
        eventually(lambda: sky.connected)
        rumor, chatter = sky.post(RUMOR), sky.post(CHATTER)
        for number, address in enumerate((rumor, rumor, chatter, chatter, chatter)):
            sky.repost(address, f"reader{number}")
        eventually(lambda: database.rows("SELECT 1 FROM claims WHERE reach = 2"))
        eventually(lambda: not database.rows("SELECT 1 FROM alert_changes"))
        assert database.rows("SELECT kind FROM notices") == []

        sky.post("Look at this", author="cy", quoted=rumor)
        [message] = eventually(receiver.messages)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    [item] = message["data"]["items"]
    link = f"https://bsky.app/profile/did:plc:ada/post/{rumor.rpartition('/')[2]}"
    assert (item["text"], item["author"], item["url"], item["reach"]) == (
        RUMOR,
        "ada.test",
        link,
        3,
    )
    assert item["console_url"].startswith("https://hearsay.invalid/threads/at%3A%2F%2Fdid")
    assert item["p_rumor"] > 0.5
    assert item["kind"] == "unconfirmed"
    assert item["reasons"][0].startswith("Passes on an unconfirmed report: '")
    assert all(each in log.read_text() for each in ("Likely rumor", RUMOR, link))
    assert database.rows("SELECT watching FROM sources") == [(False,)]


def test_it_keeps_matches_and_what_touches_them_and_nothing_else(database, sky, watch):
    with watch() as until:
        until(lambda: sky.connected)
        source, other = sky.post(CHATTER), sky.post("Harboring doubts about lunch", "zed")
        reply = sky.post("So nice", "bo", parent=source)
        deep, regretted = sky.post("It is", "cy", reply), sky.post("A secret word", "di", source)
        sky.post("Me too", "zed", parent=other)
        sky.repost(other)
        sky.repost(source)
        sky.delete(sky.repost(source, "cy"))
        sky.delete(regretted)
        sky.delete(other)
        sky.edit(deep, "It really is")
        sky.post("Soon gone", "eve", source)
        sky.close_account("eve", "deleted")
        sky.close_account("zed", "deleted")
        sky.write("{not JSON")
        last = sky.post("#Harbor", "gone")
        until(lambda: last in stored(database))
    assert stored(database) == {source, reply, deep, last}
    assert database.rows("SELECT text FROM posts WHERE edited_at IS NOT NULL") == [
        ("It really is",)
    ]
    assert database.rows("SELECT original_id FROM reposts") == [(source,)]
    assert database.rows("SELECT payload FROM dead_letters") == [("{not JSON",)]
    assert database.rows("SELECT count(*) FROM forgotten_authors") == [(1,)]
    assert not any(each in everything(database) for each in ("secret", "Soon gone", "zed"))


def test_profiles_come_in_batches_once_and_an_outage_stops_nothing(database, sky, watch):
    posts = {sky.post(CHATTER, f"author{number % 30}") for number in range(60)}
    with watch(since=datetime.now(UTC)) as until:
        until(lambda: stored(database) == posts)
        asked = [did for each in sky.sent_to(PROFILES) for did in each.query["actors"]]
        assert len(asked) == len(set(asked)) == 30
        assert len(sky.sent_to(PROFILES)) < 10
        profiles = "SELECT DISTINCT author_followers, author_friends, author_verified FROM posts"
        assert database.rows(profiles) == [(4_321, 87, None)]

        sky.scripted[PROFILES].append(Answer(429))
        for author in ("first", "second"):
            posts.add(sky.post(CHATTER, author))
            until(lambda: stored(database) == posts)
    assert sky.sent_to(PROFILES)[-1].query["actors"] == ["did:plc:first"]


def test_drops_refusals_and_a_restart_lose_nothing(database, sky, receiver, watch):
    with watch() as until:
        until(lambda: sky.connected)
        posts = {source := sky.post(CHATTER)}
        until(lambda: stored(database) == posts)
        sky.refusals.append(403)
        sky.drop()
        posts.add(sky.post("During the outage", parent=source))
        until(lambda: stored(database) == posts and len(titles(receiver)) == 2)
    posts.add(sky.post("While it was stopped", parent=source))
    with watch() as until:
        until(lambda: stored(database) == posts)
    assert ["cursor" in each for each in sky.subscriptions] == [False, True, True, True]
    assert titles(receiver) == [
        "Jetstream refuses the connection (HTTP 403). Hearsay keeps trying.",
        "Hearsay is receiving from bluesky again.",
    ]


def test_a_silent_stream_is_reported_and_reconnected(sky, receiver, watch, monkeypatch):
    monkeypatch.setenv("HEARSAY_SILENCE_SECONDS", "1")
    monkeypatch.setattr(jetstream, "IDLE_SECONDS", 0.3)
    with watch() as until:
        until(lambda: titles(receiver) and len(sky.subscriptions) > 1)
        sky.post("Anything")
        until(lambda: len(titles(receiver)) > 1)
    assert titles(receiver)[0].startswith("Hearsay has heard nothing from bluesky since")
    assert titles(receiver)[1] == "Hearsay is receiving from bluesky again."


def test_since_starts_earlier_and_says_what_is_out_of_reach(database, sky, receiver, watch):
    sky.post(CHATTER, ago=timedelta(hours=40))
    recent = sky.post(CHATTER, ago=timedelta(hours=30))
    since = datetime.now(UTC) - timedelta(days=2)
    # A stored cursor comes back in the database's time zone.
    with watch(since=since.astimezone(timezone(timedelta(hours=9)))) as until:
        until(lambda: stored(database) and titles(receiver))
    assert stored(database) == {recent}
    assert "Bluesky replays only 36 hours" in titles(receiver)[0]
    assert f"from {since:%Y-%m-%d %H:%M} to " in titles(receiver)[0]


def test_a_refusal_at_the_start_ends_the_command_and_is_told(hearsay, database, sky, receiver):
    sky.refusals.append(404)
    run = hearsay("watch", "bluesky", "harbor")
    assert run.code == 1
    assert "cannot reach Jetstream" in run.err.splitlines()[-1]
    assert "HTTP 404" in titles(receiver)[0]


def test_bad_arguments_and_a_second_watcher_are_refused(hearsay, database):
    assert hearsay("watch", "bluesky", " , ").failed_with("give one or more keywords")
    assert hearsay("watch", "bluesky", "a", "--since", "soon").failed_with("--since 'soon'")
    with watching(database, "bluesky", threading.Event()):
        assert hearsay("watch", "bluesky", "a").failed_with("another `hearsay watch`")


@pytest.mark.parametrize(
    ("text", "hours"),
    [("90m", 1.5), ("6 hours ago", 6), ("2D", 48), ("now", 0), ("2026-03-12T09:00+01:00", 4)],
)
def test_since_is_a_span_or_a_time(text, hours):
    now = datetime(2026, 3, 12, 12, tzinfo=UTC)
    assert parse_since(text, now) == now - timedelta(hours=hours)
    with pytest.raises(HearsayError, match="future"):
        parse_since("2026-03-13", now)


def test_keywords_are_whole_words_and_never_patterns():
    keywords = parse_keywords(["Flood, fire,", '"dam  break"', "#quake", "a.c", "1,000 dead"])
    assert keywords == ["#quake", "1,000 dead", "a.c", "dam break", "fire", "flood"]
    finds = KeywordMatcher(keywords).finds
    assert all(map(finds, ["FLOOD!", "#flood", "the dam\nbreak", "#Quake", "a.c"]))
    assert not any(map(finds, ["floodlight", "dam", "a quake", "abc", "misfire"]))


def test_check_explains_the_conversation_of_any_post_and_notifies_no_one(
    hearsay, database, sky, receiver
):
    source = sky.post(RUMOR)
    reply = sky.post("No way", "cy", sky.post("Is this true?", "bo", source))
    url = f"https://bsky.app/profile/cy.test/post/{reply.rpartition('/')[2]}?ref=share"
    found = json.loads(hearsay("check", url, "--json").out)
    assert (found["thread_id"], found["post_count"], found["origin"]) == (source, 3, "check")
    assert {each["author"] for each in found["posts"]} == {"ada.test", "bo.test", "cy.test"}
    assert "Likely rumor" in hearsay("check", source).out
    assert receiver.requests == []
    assert hearsay("check", f"{source}9").failed_with("Bluesky has no such post")
    assert hearsay("check", "https://example.org/status/1").failed_with("expected a post's address")


@pytest.mark.parametrize("status", ["takendown", "suspended", "deactivated"])
def test_a_closed_accounts_posts_are_hidden_until_it_returns(database, sky, watch, status):
    with watch() as until:
        until(lambda: sky.connected)
        rumor = sky.post(RUMOR)
        until(lambda: database.rows("TABLE claims"))
        sky.close_account("stranger", status)
        sky.close_account("ada", status)
        until(lambda: not stored(database))
    with watch() as until:
        sky.reopen_account("ada")
        until(lambda: database.rows("SELECT thread_id FROM claims") == [(rumor,)])
    assert "stranger" not in everything(database)


def test_events_from_before_the_cursor_are_dropped(database, sky, watch):
    sky.overshoot = timedelta(hours=1)
    sky.post(CHATTER, ago=timedelta(minutes=30))
    recent = sky.post(CHATTER, ago=timedelta(minutes=5))
    with watch(datetime.now(UTC) - timedelta(minutes=10)) as until:
        until(lambda: recent in stored(database))
    assert stored(database) == {recent}


def test_there_is_still_one_watcher_after_postgres_drops_its_connections(database):
    holder = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND database = "
    holder += "(SELECT oid FROM pg_database WHERE datname = current_database())"

    def watch_beside():
        with watching(database, "bluesky", threading.Event()):
            pass

    def be_overtaken(rival):
        with watching(database, "bluesky", stop := threading.Event()):
            [(first,)] = database.rows(holder)
            database.rows(f"SELECT pg_terminate_backend({first})")
            [(second,)] = eventually(
                lambda: [row for row in database.rows(holder) if row != (first,)]
            )
            with pytest.raises(HearsayError, match="another `hearsay watch`"):
                watch_beside()
            assert not stop.is_set()
            lock = "pg_advisory_xact_lock(hashtext('hearsay source'), hashtext('bluesky'))"
            rival.exec_driver_sql(f"SELECT pg_terminate_backend({second}), {lock}")
            assert stop.wait(120)

    with database.engine.begin() as rival, pytest.raises(HearsayError, match="another `hearsay"):
        be_overtaken(rival)
