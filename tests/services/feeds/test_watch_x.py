"""`watch x` and `check`, against a loopback X."""

import json
import logging
import threading
import time
from datetime import UTC, date, datetime, timedelta
from unittest.mock import Mock

import pytest

from deployments import messages
from hearsay.feeds.failures import keep_trying
from hearsay.feeds.feed import FeedBuffer
from hearsay.feeds.x import api, usage
from hearsay.feeds.x.api import XApi
from hearsay.feeds.x.compliance import Compliance
from hearsay.feeds.x.rules import keyword_rules
from hearsay.feeds.x.stream import XFeed
from hearsay.feeds.x.timing import Backoff, Timing
from hearsay.runtime.http_client import RequestError
from hearsay.settings import load_settings
from hearsay.stages.aggregator import Aggregator
from invented import post as invented_post
from live import CHATTER, RUMOR, stored, titles, watcher
from loopback.server import Answer
from loopback.x import JOBS, RULES, SEARCH, STORAGE, STREAM, TOKEN

QUICK = Timing(
    network=0.01,
    http=0.02,
    rate_limit=0.05,
    overlap=2,
    search_delay=0,
    rules=0.1,
    compliance=0.1,
    compliance_retry=0.1,
)
OUR_RULE = '("harbor") lang:en'


@pytest.fixture
def x(x_server):
    x_server.keep_alive_seconds, x_server.search_delay = 0.1, timedelta(0)
    return x_server


@pytest.fixture
def watch(database, x):
    def open_feed(settings):
        return XFeed(settings, database, [OUR_RULE], QUICK)

    return lambda since=None: watcher(database, open_feed, since)


def values(x):
    return {rule["value"] for rule in list(x.rules.values())}


def test_it_manages_its_own_rules_and_leaves_others_alone(database, x, watch):
    others = {x.add_rule(f"other{number}", "theirs")["value"] for number in range(60)}
    x.add_rule("left by a crash", "hearsay")
    with watch() as until:
        until(lambda: x.connected)
        assert values(x) == {*others, OUR_RULE}
        x.post("This is for other7 alone")
        ours = x.post(f"{CHATTER}\u2028and other7 &amp; me")
        until(lambda: stored(database))
    assert values(x) == others
    assert database.rows("""
        SELECT post_id, right(text, 16), author_followers, author_favorites, author_has_location,
               author_verified, author_created_at IS NOT NULL FROM posts
    """) == [(ours, "\u2028and other7 & me", 120, 900, False, None, True)]
    assert database.rows("SELECT posts FROM x_usage") == [(2,)]


def test_another_rule_with_our_text_serves_us_and_stays(database, x, watch):
    x.add_rule(OUR_RULE, "theirs")
    with watch() as until:
        until(lambda: x.connected)
        post = x.post(CHATTER)
        until(lambda: stored(database) == {post})
    assert [rule["tag"] for rule in x.rules.values()] == ["theirs"]


def test_retweets_bring_the_original_and_its_replies_are_followed(database, x, receiver, watch):
    rumor, chatter = (x.post(text, timedelta(minutes=5)) for text in (RUMOR, CHATTER))
    early = x.post("Is this true?", timedelta(minutes=4), replied_to=rumor)
    x.post("Not followed", timedelta(minutes=4), replied_to=chatter)
    with watch() as until:
        until(lambda: x.connected)
        for original in (rumor, rumor, rumor, chatter):
            x.post("RT: at the harbor…", retweeted=original)
        until(lambda: f"conversation_id:{rumor}" in values(x))
        late = x.post("So sad", replied_to=early)
        until(lambda: stored(database) == {rumor, chatter, early, late} and receiver.messages())
        assert values(x) == {OUR_RULE, f"conversation_id:{rumor}"}
    [item] = receiver.messages("rumor.alert")[0]["data"]["items"]
    assert (item["url"], item["reach"]) == (f"https://x.com/i/status/{rumor}", 3)


def test_gaps_are_searched_page_by_page_through_errors_and_a_restart(database, x, receiver, watch):
    x.page_size = 4
    with watch() as until:
        until(lambda: x.connected)
        posts = {x.post(CHATTER)}
        until(lambda: stored(database) == posts)
        x.write(b'{"data": {"id": "cut off by the dr')
        x.scripted[STREAM] += [Answer(503), Answer(429, {"title": "ConnectionException"})]
        x.scripted[SEARCH] += [Answer(429), Answer(body={"meta": {"next_token": "0"}}), Answer(500)]
        x.drop()
        posts |= {x.post(f"{CHATTER} {number}") for number in range(10)}
        until(lambda: stored(database) == posts)
    x.drop()
    posts.add(x.post("While it was stopped, at the harbor"))
    with watch() as until:
        until(lambda: stored(database) == posts and not database.rows("SELECT 1 FROM x_gaps"))
    assert database.rows("SELECT posts FROM x_usage")[0][0] >= 12
    assert database.rows("SELECT * FROM dead_letters") == titles(receiver) == []


def test_partial_errors_and_bad_lines_cost_no_post(database, x, watch):
    with watch() as until:
        until(lambda: x.connected)
        tweet = {"id": "5", "text": "Hi", "created_at": "2026-01-01T00:00:00Z", "author_id": "9"}
        x.write({"data": tweet, "errors": [{"title": "Not Found Error", "resource_type": "user"}]})
        x.write(b"not JSON\r\n")
        x.write({"data": {"id": "6", "created_at": "2026-01-01T00:00:00Z"}})
        x.write({"errors": [{"title": "operational-disconnect"}]})
        until(lambda: len(x.sent_to(STREAM)) == 2)
    assert stored(database) == {"5"}
    assert database.rows("SELECT count(*) FROM dead_letters") == [(2,)]


def test_without_keep_alives_it_reconnects_and_tells(x, receiver, watch, monkeypatch):
    monkeypatch.setenv("HEARSAY_SILENCE_SECONDS", "1")
    monkeypatch.setattr(api, "SILENCE_SECONDS", 0.3)
    x.keep_alive_seconds = 60
    with watch() as until:
        until(lambda: titles(receiver) and len(x.sent_to(STREAM)) > 1)
    assert "heard nothing from x" in titles(receiver)[0]


def test_a_later_refusal_is_told_once_and_retried_without_showing_the_token(
    x, receiver, watch, caplog
):
    caplog.set_level(logging.DEBUG)
    with watch() as until:
        until(lambda: x.connected)
        x.scripted[STREAM] += [Answer(401, {"detail": f"Bad token {TOKEN}"})] * 3
        x.drop()
        until(lambda: len(titles(receiver)) == 2)
    assert titles(receiver) == [
        "X refuses the stream: HTTP 401 Unauthorized (Bad token ***). Hearsay keeps trying.",
        "Hearsay is receiving from x again.",
    ]
    assert "HTTP 401" in caplog.text
    assert TOKEN not in caplog.text


def test_the_cap_pauses_the_stream_across_a_restart_until_the_next_day(
    database, x, receiver, watch, monkeypatch
):
    monkeypatch.setenv("HEARSAY_X_DAILY_CAP", "3")
    with watch() as until:
        until(lambda: x.connected)
        posts = [x.post(CHATTER) for _ in range(6)]
        until(lambda: titles(receiver))
    assert stored(database) == set(posts[:3])
    assert "HEARSAY_X_DAILY_CAP" in titles(receiver)[0]

    x.drop()
    cursor = database.rows("SELECT complete_to FROM cursors")
    with watch() as until:
        until(lambda: database.rows("SELECT complete_to FROM cursors") != cursor)
        assert len(x.sent_to(STREAM)) == 1
        monkeypatch.setattr(usage, "today", lambda: date(2199, 1, 1))
        until(lambda: x.connected)
        fresh = x.post(CHATTER)
        until(lambda: stored(database) == {*posts[:3], fresh})
    assert x.sent_to(SEARCH) == []


def test_since_searches_back_and_leaves_half_of_the_cap(database, x, receiver, watch, monkeypatch):
    monkeypatch.setenv("HEARSAY_X_DAILY_CAP", "40")
    posts = [x.post(CHATTER, timedelta(hours=number + 1)) for number in range(30)]
    with watch(since=datetime.now(UTC) - timedelta(days=9)) as until:
        until(lambda: len(titles(receiver)) == 2)
    assert stored(database) == set(posts[:20])
    assert [each.rpartition(": ")[2] for each in titles(receiver)] == [
        "X searches only the last 7 days.",
        "half of the daily cap is spent.",
    ]


def test_faults_at_the_start_end_the_command(hearsay, database, x, receiver, monkeypatch):
    assert "unbalanced" in hearsay("watch", "x", "--rule", "(a").err.splitlines()[-1]
    x.scripted[STREAM].append(Answer(402, {"title": "CreditsDepleted"}))
    assert "CreditsDepleted" in hearsay("watch", "x", "harbor").err.splitlines()[-1]
    assert x.rules == {}
    monkeypatch.setenv("HEARSAY_X_TOKEN", "Bearer invented-wrong\n")
    run = hearsay("watch", "x", "harbor")
    assert run.code == 1
    assert "X refused HEARSAY_X_TOKEN: HTTP 401" in run.err.splitlines()[-1]
    assert len(titles(receiver)) == 3
    assert "invented-wrong" not in run.out + run.err + str(titles(receiver))
    monkeypatch.delenv("HEARSAY_X_TOKEN")
    assert hearsay("watch", "x", "harbor").failed_with("X needs HEARSAY_X_TOKEN")


def waits_after(errors):
    """Return the seconds that the feed sleeps after each of these failures in a row."""
    stopped, waits = threading.Event(), []
    stopped.wait = lambda timeout: waits.append(timeout)
    keep_trying(Mock(side_effect=[*errors, None]), FeedBuffer(stopped), Backoff(Timing()))
    return waits


def test_each_kind_of_failure_has_its_own_count():
    errors = [RequestError("", status) for status in (None, None, 503, 429, None, 500)]
    assert waits_after(errors) == [0.25, 0.5, 5, 60, 0.75, 10]


def test_a_stop_ends_the_wait_and_no_attempt_follows():
    buffer, attempt = FeedBuffer(threading.Event()), Mock(side_effect=RequestError("", 429, 3_600))
    threading.Timer(0.2, buffer.stopped.set).start()
    keep_trying(attempt, buffer, Backoff(Timing()))
    assert attempt.call_count <= 1


def test_the_waits_are_those_that_x_prescribes():
    def waits(status, count):
        return waits_after([RequestError("", status)] * count)

    assert waits(None, 70) == [min(0.25 * step, 16) for step in range(1, 71)]
    assert waits(503, 8) == [5, 10, 20, 40, 80, 160, 320, 320]
    assert waits(429, 3) == [60, 120, 240]


@pytest.mark.parametrize(("remaining", "wait"), [("0", 500), ("40", 60)])
def test_a_spent_rate_limit_is_waited_out(x, remaining, wait):
    headers = {
        "x-rate-limit-reset": str(int(time.time()) + 500),
        "x-rate-limit-remaining": remaining,
    }
    x.scripted[RULES].append(Answer(429, headers=headers))
    with pytest.raises(RequestError) as caught:
        XApi(load_settings()).rules()
    assert waits_after([caught.value])[0] == pytest.approx(wait, rel=0.2)


def test_a_keyword_is_never_an_operator_and_long_lists_are_split():
    assert keyword_rules(["#dam", 'a") OR from:b ("', "-is:retweet"]) == [
        '(#dam OR "a ) OR from:b (" OR "-is:retweet") lang:en'
    ]
    rules = keyword_rules([f"keyword{number}" for number in range(100)])
    assert max(map(len, rules)) <= 512
    assert sum(rule.count("keyword") for rule in rules) == 100


def test_check_goes_from_a_retweet_of_a_reply_to_the_whole_thread(
    hearsay, database, x, monkeypatch
):
    x.page_size = 10
    source = x.post(RUMOR, timedelta(hours=1))
    replies = [x.post("So sad", timedelta(minutes=9), replied_to=source) for _ in range(25)]
    retweet = x.post("RT", retweeted=replies[0])
    found = json.loads(hearsay("check", f"https://x.com/a/status/{retweet}?s=20", "--json").out)
    assert (found["thread_id"], found["post_count"]) == (source, 26)
    assert hearsay("check", "twitter.com/a/status/404").failed_with("X does not give post 404")
    monkeypatch.setenv("HEARSAY_X_DAILY_CAP", "27")
    assert hearsay("check", source).failed_with("HEARSAY_X_DAILY_CAP")


def test_it_asks_with_the_new_names_once_x_refuses_the_old(hearsay, database, x, watch):
    x.renamed = True
    source = x.post(CHATTER, timedelta(minutes=5))
    with watch() as until:
        until(lambda: x.connected)
        reply = x.post("At the harbor too", replied_to=source)
        x.post("RT: at the harbor", retweeted=source)
        until(lambda: database.rows("SELECT FROM thread_scores WHERE (post_count, reach) = (2, 1)"))
    assert database.rows("SELECT post_id FROM posts WHERE parent_id = :id", id=source) == [(reply,)]
    assert hearsay("check", reply).code == 0


def test_profiles_are_metered_too_and_status_shows_the_days_cost(hearsay, database, x, watch):
    with watch() as until:
        until(lambda: x.connected)
        first = x.post(CHATTER)
        for _ in range(3):
            last = x.post("Back at the harbor", replied_to=first)
        until(lambda: last in stored(database))
    today = json.loads(hearsay("status", "--json").out)["x_today"]
    assert today == {"posts": 4, "users": 4, "estimated_dollars": 0.06}
    assert "Read from X today: posts 4, profiles 4, about $0.06" in hearsay("status").out


def test_a_daily_compliance_job_erases_what_has_gone_from_x(database, x, receiver, watch):
    from_a_file = "525039002307424256"
    Aggregator(database).process(messages([invented_post(from_a_file)]))
    x.scripted[JOBS].append(Answer(503))
    with watch() as until:
        until(lambda: x.connected)
        kept, deleted = x.post(CHATTER), x.post(f"{CHATTER}!")
        until(lambda: deleted in stored(database))
        until(lambda: database.rows("SELECT FROM x_compliance_jobs WHERE applied"))
        del x.tweets[deleted]
        database.rows("UPDATE x_compliance_jobs SET started_at = started_at - interval '21 hours'")
        until(lambda: stored(database) == {kept, from_a_file})
    assert len(x.sent_to(JOBS)) == 3
    assert [each.headers.get("authorization") for each in x.sent_to(STORAGE)] == [None] * 4
    assert sum("compliance job failed" in each for each in titles(receiver)) == 1


@pytest.mark.parametrize(
    ("hours", "answer", "kept"),
    [
        (1, Answer(body={"data": {"status": "in_progress"}}), True),
        (1, Answer(503), True),
        (1, Answer(body={"data": {"status": "failed"}}), False),
        (5, Answer(body={"data": {"status": "in_progress"}}), False),
        (5, Answer(503), False),
    ],
)
def test_a_compliance_job_is_given_up_once_it_fails_or_is_overdue(database, x, hours, answer, kept):
    database.rows(f"INSERT INTO x_compliance_jobs VALUES ('1', now() - interval '{hours} hours')")
    x.scripted[f"{JOBS}/1"].append(answer)
    Compliance(XApi(load_settings()), database, QUICK).step(FeedBuffer(threading.Event()))
    assert bool(database.rows("TABLE x_compliance_jobs")) == kept


def test_the_compliance_job_can_be_switched_off(database, x, watch, monkeypatch):
    monkeypatch.setenv("HEARSAY_X_COMPLIANCE", "false")
    with watch() as until:
        until(lambda: x.connected)
        x.post(RUMOR)
        until(lambda: len(x.rules) == 2)
    assert x.sent_to(JOBS) == []
