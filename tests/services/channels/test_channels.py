"""Delivery: signatures, retries, crashes, hostile text and secrets."""

import csv
import io
import json
import logging
import os
from contextlib import ExitStack

import pytest
from standardwebhooks import Webhook

from deployments import eventually, everything, messages
from hearsay.channels import open_channels
from hearsay.runners.alerter import Alerter
from hearsay.runners.factory import open_runner
from hearsay.settings import load_settings
from hearsay.stages.names import AlertScope
from hearsay.stages.notifier import Notifier
from invented import post, write
from live import RUMOR
from loopback.receiver import PATH, SECRET, Receiver
from loopback.server import Answer
from stack.processes import running, worker_command

HOSTILE = f"={RUMOR} <!channel> \x07\x1b[2J [red]*police* &lt; say the toll is reportedly rising"


@pytest.fixture
def slack(monkeypatch):
    with Receiver() as server:
        monkeypatch.setenv("HEARSAY_SLACK_URL", server.url + PATH)
        yield server


@pytest.fixture
def alerts(database):
    """Three alerts of a replay that may notify, far enough apart to be three claims."""
    posts = [
        post(f"t{year}", text=RUMOR, posted_at=post("a").posted_at.replace(year=year))
        for year in (2020, 2021, 2022)
    ]
    with open_runner(load_settings(), database) as runner:
        runner.send(messages(posts, may_notify=True))


def texts(value):
    """Every text object of a Slack payload."""
    if isinstance(value, dict) and isinstance(value.get("text"), str) and "type" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts(inner)


def test_a_post_stays_text_in_slack_the_terminal_and_csv(
    hearsay, database, receiver, slack, tmp_path
):
    row = {"id": "<!here>", "text": HOSTILE, "created_at": "2026-03-25", "author": "<@U1>\x1b[1m"}
    out = hearsay("replay", write(tmp_path / "posts.json", row), "--notify").out
    out += hearsay("claims").out + hearsay("claims", "show", 1).out
    assert "\x1b" not in out
    assert "\x07" not in out
    assert r"<!channel> \x07\x1b[2J [red]*police* &lt; say" in out

    [payload] = slack.messages()
    assert not {"<", ">", "\x1b"} & set(slack.taken[0].body.decode())
    [shown] = [each for each in texts(payload) if "&lt;!channel&gt;" in each["text"]]
    assert shown["type"] == "plain_text"
    assert "[red]*police* &amp;lt; say" in shown["text"]
    assert payload["text"].startswith("[Replay] Likely rumor (")

    [line] = csv.DictReader(io.StringIO(hearsay("claims", "--format", "csv").out))
    assert line["text"] == f"'{HOSTILE}"
    assert receiver.messages()[0]["data"]["items"][0]["text"] == HOSTILE


def test_slack_gets_a_link_and_nothing_past_its_limits(hearsay, database, slack, tmp_path):
    url = "https://example.org/?a=1&b=2"
    row = {
        "id": 1,
        "text": RUMOR + " " * 2_000 + "&" * 9_000,
        "created_at": "2026-03-25",
        "url": url,
    }
    hearsay("replay", write(tmp_path / "posts.json", row), "--notify")
    found = list(texts(slack.messages()))
    assert max(len(each["text"]) for each in found) <= 3_000
    assert [each["text"] for each in found if each["type"] == "mrkdwn"] == [
        "<https://example.org/?a=1&amp;b=2>"
    ]


def test_the_test_message_is_signed_and_a_failure_is_named(hearsay, receiver, slack):
    run = hearsay("test-message")
    assert run.out.splitlines()[1:] == [
        f"{each}: delivered" for each in ("terminal", "webhook", "slack")
    ]
    [request] = receiver.taken
    assert Webhook(SECRET).verify(request.body, request.headers)["type"] == "test"

    receiver.scripted[PATH].append(Answer(307, headers={"location": slack.url + "/elsewhere"}))
    run = hearsay("test-message")
    assert (run.code, "slack: delivered" in run.out) == (1, True)
    assert "the webhook channel failed: HTTP 307" in run.err
    assert slack.sent_to("/elsewhere") == []


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("WEBHOOK_SECRET", "", "needs HEARSAY_WEBHOOK_SECRET"),
        ("WEBHOOK_SECRET", "invented-password", "whsec_ and then"),
        ("WEBHOOK_URL", "example.org/invented", "starts with https://"),
        ("SLACK_URL", "https://[invented", "starts with https://"),
        ("X_TOKEN", "invented token", "no token has"),
        ("X_API_URL", "http://invented.invalid", "only to this machine"),
        ("HOURLY_BUDGET", "0", "HEARSAY_HOURLY_BUDGET"),
    ],
)
def test_a_bad_setting_is_named_and_never_shown(hearsay, receiver, monkeypatch, name, value, cause):
    monkeypatch.setenv(f"HEARSAY_{name}", value)
    run = hearsay("test-message")
    assert run.failed_with(cause)
    assert "invented" not in run.err


def test_a_refused_message_holds_up_no_other_and_retry_after_holds_all(
    database, alerts, receiver, slack, caplog
):
    caplog.set_level(logging.DEBUG)
    Alerter(database, load_settings(), AlertScope.ALL).catch_up()
    notifier = Notifier(database, load_settings(), AlertScope.ALL)
    _, webhook, slack_channel = open_channels(load_settings())
    receiver.scripted[PATH].append(Answer(400, {"error": receiver.url + PATH}))
    slack.scripted[PATH].append(Answer(429, headers={"retry-after": "600"}))
    assert notifier.deliver(slack_channel)
    eventually(lambda: len(receiver.taken) == 3, lambda: notifier.deliver(webhook))
    order = [each["data"]["items"][0]["thread_id"] for each in receiver.messages()]
    assert order == ["t2021", "t2022", "t2020"]
    assert not notifier.deliver(slack_channel)
    assert "HTTP 429" in caplog.text
    assert not any(each in caplog.text + everything(database) for each in (PATH, SECRET[6:]))


def test_an_outage_and_two_kills_lose_no_alert_and_a_repeat_has_its_id(
    database, alerts, receiver, tmp_path
):
    log = tmp_path / "log"
    failed = "SELECT 1 FROM deliveries WHERE channel = 'webhook' AND last_error IS NOT NULL"
    with ExitStack() as cleanup:

        def start():
            return cleanup.enter_context(running(worker_command("alerter"), log, os.environ))

        receiver.stop()
        alerter = start()
        eventually(lambda: len(database.rows(failed)) == 3)
        alerter.kill()

        # The second dies after the receiver has taken a message, and before it hears so.
        receiver.start()
        receiver.answering.clear()
        alerter = start()
        eventually(lambda: receiver.taken)
        alerter.kill()
        alerter.wait()
        receiver.answering.set()

        start(), start()
        eventually(lambda: not database.rows("SELECT 1 FROM deliveries WHERE delivered_at IS NULL"))
    sent = {(each.headers["webhook-id"], each.body) for each in receiver.taken}
    assert (len(receiver.taken), len(sent)) == (4, 3)
    assert {json.loads(body)["data"]["id"] for _, body in sent} == {key for key, _ in sent}
    assert "cannot connect" in log.read_text()
    assert not any(each in log.read_text() for each in (PATH, str(receiver.port), SECRET[6:]))
