"""The docs' examples work as written."""

import json
import re
from pathlib import Path

import pytest
from pydantic import SecretStr

from hearsay.channels.message import Item
from hearsay.records import PostRecord, decode
from hearsay.stages import notifier
from hearsay.store.operations.reader_role import PUBLIC
from hearsay_shared.datasets.reader import read_dataset
from invented import QUICK, write
from live import OTHERS, RUMOR, stored, watcher
from loopback.receiver import Receiver
from loopback.server import Answer

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found
    return found


def test_every_public_table_and_column_is_described(database):
    sections = (DOCS / "analyst/sql.md").read_text().split("### ")[1:]
    described = {
        name: each for each in sections for name in re.findall(r"\w+", each.split("\n")[0])
    }
    assert described.keys() == set(PUBLIC)
    described["thread_scores"] += described["score_history"]
    query = "SELECT column_name FROM information_schema.columns WHERE table_name = :name"
    for name, section in described.items():
        assert [c for (c,) in database.rows(query, name=name) if f"`{c}`" not in section] == []


def test_the_queries_find_rows(hearsay, database, pheme):
    hearsay("demo")
    hearsay("replay", pheme)
    assert len(examples("analyst/sql.md", "sql")) == 10
    for query in examples("analyst/sql.md", "sql"):
        assert json.loads(hearsay("sql", query, "--format", "json").out), query


def test_the_model_scores_without_a_service():
    [code] = examples("researcher/model.md", "python")
    exec(code, names := {})
    assert len(names["score"].legs) == 6
    assert (names["rumor"].kind, names["chatter"].kind) == ("unconfirmed", "no-claim")
    assert [each.words for each in names["words"]] == names["source"].text.split()


def test_the_example_leg_is_trained_scored_and_explained(
    hearsay, database, pheme, tmp_path, monkeypatch, tiny_data
):
    [code] = examples("researcher/legs.md", "python")
    monkeypatch.setenv("HEARSAY_LEGS", str(write(tmp_path / "noise.py", code.encode())))
    assert hearsay("train", pheme, *QUICK, "--out", tmp_path / "model").code == 0
    monkeypatch.setenv("HEARSAY_MODEL", str(tmp_path / "model"))
    assert "how loud they are (noise)" in hearsay("demo").out
    assert database.rows("""
        SELECT value, effect <> 0 FROM feature_explanations
        WHERE thread_id = 'demo-3' AND leg = 'noise' ORDER BY feature
    """) == [(1, False), (pytest.approx(4 / 100), True)]

    monkeypatch.delenv("HEARSAY_LEGS")
    assert hearsay("replay", pheme).failed_with("name its file in HEARSAY_LEGS")


def test_the_example_feed_reaches_the_example_channel(database, receiver, monkeypatch):
    monkeypatch.setenv("HEARSAY_MIN_REACH", "0")
    names = {}
    for code in examples("extending.md", "python"):
        exec(code, names)
    chat = names["ChatChannel"](SecretStr(receiver.url))
    monkeypatch.setattr(notifier, "open_channels", lambda _: [chat])
    rows = [{"id": 1, "text": RUMOR}, {"id": 2, "text": OTHERS[0]}, {"id": "3" * 999}]
    with Receiver() as board:
        board.scripted["/posts"].extend([Answer(503), Answer(body={"posts": rows})])
        with watcher(
            database, lambda _: names["BoardFeed"](board.url, database, ["harbor"])
        ) as until:
            [message] = until(receiver.messages)
    assert stored(database) == {"board-1"}
    assert database.rows("SELECT origin FROM dead_letters") == [("board",)]
    assert re.fullmatch(rf"Likely rumor \(\d+%\)\n{RUMOR}", message["text"])


def test_the_plain_file_is_read(tmp_path):
    [content] = examples("analyst/input.md", "csv")
    [thread] = read_dataset([write(tmp_path / "posts.csv", content.encode())]).conversations
    assert [post.author.handle for post in thread.posts] == ["invented-a", "invented-b"]


def test_the_webhook_body_has_the_fields_of_a_real_one():
    [body] = examples("analyst/alerts.md", "json")
    assert tuple(json.loads(body)["data"]["items"][0]) == Item.__struct_fields__


def test_the_post_message_is_valid():
    [message] = examples("architecture.md", "json")
    assert decode(message.encode(), PostRecord).post.is_source
