"""Messages that wait: checked again as they leave, picked cheaply, and given up if need be."""

import json

import pytest

from deployments import eventually, rows_read
from hearsay.channels import open_channels
from hearsay.runners.alerter import Alerter
from hearsay.settings import load_settings
from hearsay.stages.names import AlertScope
from hearsay.store.outbox.deliveries import give_up_others, take_delivery
from invented import START, post
from live import CHATTER, OTHERS, RUMOR, about, kinds
from loopback.receiver import PATH
from loopback.server import Answer

AN_HOUR_PASSES = "UPDATE notices SET released_at = released_at - interval '61 minutes'"


@pytest.fixture
def held(database, feed, monkeypatch):
    """The budget has held back claims 2 and 3. The result lets an hour pass."""
    monkeypatch.setenv("HEARSAY_HOURLY_BUDGET", "1")
    threads = [post(name, text=text) for name, text in zip("abc", [RUMOR, *OTHERS], strict=False)]
    assert about(feed(*threads)) == ["a"]
    return lambda: database.rows(AN_HOUR_PASSES) or feed()


@pytest.mark.parametrize("decision", ["mute 2", "verdict 2 not-rumor", "verdict 2 false"])
def test_a_held_message_is_dropped_once_a_person_has_decided(hearsay, held, decision):
    hearsay("claims", *decision.split())
    assert about(held()) == ["c"]
    assert held() == []


def test_a_claim_whose_held_message_was_dropped_is_announced_when_it_is_unmuted(hearsay, held):
    hearsay("claims", "mute", 2)
    held()
    hearsay("claims", "unmute", 2)
    assert about(held()) == ["b"]


def test_a_held_alert_that_was_retracted_sends_neither_message(feed, held):
    feed(post("b", text=CHATTER, edited_at=START))
    assert about(held()) == ["c"]


def test_a_mute_also_stops_a_message_that_waits_for_its_channel(hearsay, feed):
    feed(post("a", text=RUMOR), post("b", text=OTHERS[0]), deliver=False)
    hearsay("claims", "mute", 1)
    assert about(feed()) == ["b"]


def test_a_digest_has_at_most_ten_items(database, feed, monkeypatch):
    monkeypatch.setenv("HEARSAY_HOURLY_BUDGET", "2")
    years = range(2000, 2015)
    feed(*(post(f"t{y}", text=RUMOR, posted_at=START.replace(year=y)) for y in years), live=False)
    database.rows(AN_HOUR_PASSES)
    assert [len(each["data"]["items"]) for each in feed()] == [10, 3]


def test_a_channel_has_at_least_fifteen_seconds_to_answer(receiver, monkeypatch):
    monkeypatch.setenv("HEARSAY_SLACK_URL", receiver.url)
    assert [c._client.timeout.read >= 15 for c in open_channels(load_settings())[1:]] == [True] * 2


def test_a_410_ends_a_channel_and_the_others_are_told(hearsay, database, feed, receiver):
    feed(post("a", text=RUMOR), post("b", text=OTHERS[0]), deliver=False)
    receiver.scripted[PATH].extend([Answer(410)] * 9)
    with Alerter(database, load_settings(), AlertScope.ALL).running():
        told = "SELECT 1 FROM notices JOIN deliveries USING (notice_id) WHERE detail LIKE '%410%'"
        eventually(lambda: len(database.rows(f"{told} AND delivered_at IS NOT NULL")) == 2)
    assert len(receiver.requests) == 1
    _, webhook = json.loads(hearsay("outbox", "--format", "json").out)
    assert list(webhook.values()) == ["webhook", 0, 3, 0, "HTTP 410 Gone"]


def test_a_removed_channels_messages_are_given_up_after_a_day(hearsay, database, feed, monkeypatch):
    feed(post("old", text=RUMOR), deliver=False)
    database.rows("UPDATE notices SET released_at = released_at - interval '25 hours'")
    feed(post("new", text=OTHERS[0]), deliver=False)
    assert hearsay("status").code == 1
    monkeypatch.delenv("HEARSAY_WEBHOOK_URL")
    waiting = "SELECT thread_id FROM deliveries JOIN notices USING (notice_id) "
    with Alerter(database, load_settings(), AlertScope.ALL).running():
        eventually(lambda: database.rows(f"{waiting} WHERE delivered_at IS NULL") == [("new",)])
    assert hearsay("status").code == 0
    assert hearsay("outbox", "drop", "mail").failed_with("there is no channel mail")
    assert hearsay("outbox", "drop", "Webhook").out == "Dropped 1 message.\n"
    assert database.rows("SELECT undelivered_messages FROM backlog") == [(0,)]


def test_a_channel_that_another_process_still_tries_keeps_its_messages(database, feed, receiver):
    feed(post("old", text=RUMOR), deliver=False)
    database.rows("UPDATE notices SET released_at = released_at - interval '25 hours'")
    receiver.scripted[PATH].append(Answer(503))
    assert feed() == []
    assert database.run(give_up_others, ["terminal"]) == 0


def test_a_retraction_does_not_overtake_its_alert(database, feed, receiver):
    receiver.scripted[PATH].append(Answer(500, headers={"retry-after": "600"}))
    assert feed(post("a", text=RUMOR)) == feed(post("a", text=CHATTER, edited_at=START)) == []
    database.rows("UPDATE deliveries SET next_attempt_at = now()")
    assert kinds(feed()) == ["alert", "retraction"]


def test_picking_the_next_message_does_not_read_the_whole_outbox(database):
    database.rows("""
        INSERT INTO notices (kind, live, claim_id, state, released_at)
        SELECT 'alert', true, n, 'released', now() FROM generate_series(1, 7000) n;
        INSERT INTO deliveries (notice_id, channel) SELECT notice_id, 'webhook' FROM notices
    """)
    assert rows_read(database, take_delivery, "webhook", [True]) < 20
