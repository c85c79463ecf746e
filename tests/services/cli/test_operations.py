"""Running for months: dead letters, a new model, retention, backups and migrations."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from sqlalchemy import text

import hearsay_migrations
import invented
from deployments import connect, messages, snapshot
from hearsay.records import FeaturesRecord, PackedMatrix, decode, encode
from hearsay.runners.alerter import Alerter
from hearsay.settings import Settings
from hearsay.stages.aggregator import Aggregator
from hearsay.stages.features import FeatureWorker
from hearsay.stages.names import AlertScope
from hearsay.stages.scorer import Scorer
from hearsay.store.database import open_database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.posts.threads import lock_threads
from hearsay.store.server import schema
from hearsay_model.bundle import Bundle
from hearsay_model.features import featurizer
from hearsay_model.offline import Model
from hearsay_shared.changes import Repost
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.posts import Author
from invented import START, post, write
from live import CHATTER, RUMOR


def values(database):
    return {table: sorted(row for _, row in rows) for table, rows in snapshot(database).items()}


def test_dead_letters_are_listed_retried_and_dropped(hearsay, database, tmp_path):
    content = b"id;text;created_at\n1;One;2026-03-25\n2;Two;someday\n3;Three;never\n"
    hearsay("replay", write(tmp_path / "posts.csv", content))
    [message, other] = map(encode, messages([post("new"), post("1", text="Another")]))
    letters = [DeadLetter("aggregator", "", "too new", each) for each in (message, other)]
    database.run(save_dead_letters, [*letters, DeadLetter("scorer", "", "bad", b"\xff")])
    listed = json.loads(hearsay("dead-letters", "--stage", "reader", "--format", "json").out)
    assert [each["location"] for each in listed] == ["posts.csv, line 3", "posts.csv, line 4"]

    database.rows("UPDATE dead_letters SET payload = replace(payload, 'someday', '2026-03-26')")
    out = hearsay("dead-letters", "retry").out
    assert (out.count("still fails"), out.splitlines()[-1]) == (3, "Applied 2 of 5.")
    scored = database.rows("SELECT thread_id, origin FROM thread_scores ORDER BY 1")
    assert scored == [("1", "posts.csv"), ("2", "posts.csv"), ("new", "test")]
    assert hearsay("dead-letters", "drop").failed_with("either ids or --all")
    assert hearsay("dead-letters", "drop", "absent").failed_with("no dead letter absent")
    assert hearsay("dead-letters", "drop", listed[1]["id"]).out == "Dropped 1.\n"
    assert database.rows("SELECT count(*) FROM dead_letters") == [(2,)]


@pytest.mark.parametrize("value", [3e38, np.nan, 9e19])
def test_no_value_in_a_features_message_ends_the_scorer(database, model, value):
    windows = Aggregator(database).process(messages(invented.thread("a", 2)))
    message = FeatureWorker(model.bundle, "cpu").process(windows)[-1]
    sizes = {leg.name: 2 * leg.columns for leg in model.bundle.settings.legs}
    huge = {
        k: PackedMatrix("<f4", np.full(n, value, "<f4").tobytes(), []) for k, n in sizes.items()
    }
    forged = decode(encode(replace(message, matrices=huge)), FeaturesRecord)
    Scorer(database, model.bundle, "cpu").process([forged])
    assert database.rows("SELECT 1 FROM dead_letters UNION ALL SELECT 1 FROM scores") == [(1,)]


@settings(max_examples=25)
@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1, max_size=4
    ),
    st.none() | st.integers(0, 2**63 - 1),
    st.integers(0, 3),
)
def test_any_thread_gets_a_finite_score_whose_effects_add_up(model, texts, count, parent):
    author = Author(followers=count, friends=count)
    posts = [
        post("a", n, each, author=author, parent_id=f"a-{parent}") for n, each in enumerate(texts)
    ]
    [score] = model.score([posts])
    odds = score.baseline + sum(leg.effect for leg in score.legs)
    assert score.p_rumor == pytest.approx(1 / (1 + np.exp(-odds)), abs=1e-4)


def test_a_thread_that_has_left_the_cache_gets_the_same_score(model, monkeypatch):
    monkeypatch.setattr(featurizer, "CACHED_SOURCES", 1)
    monkeypatch.setattr(featurizer, "CACHED_REPLIES", 2)
    small, threads = Model(device="cpu"), [invented.thread(name, 6) for name in "ab"]
    small.score([posts[:3] for posts in threads])
    found, expected = ([each.p_rumor for each in m.score(threads)] for m in (small, model))
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_process_that_freezes_in_a_transaction_loses_its_locks(database):
    Aggregator(database).process(messages([post("a")]))
    attempts = []

    def freeze_once(connection):
        attempts.append(connection.scalar(text("SHOW idle_in_transaction_session_timeout")))
        lock_threads(connection, ["a"])
        if len(attempts) == 1:
            connection.execute(text("SET idle_in_transaction_session_timeout = 200"))
            assert len(Aggregator(database).process(messages([post("a", 1)]))) == 1
        connection.execute(text("SELECT 1"))

    database.run(freeze_once)
    assert attempts == ["15s", "15s"]


@pytest.fixture
def eager_model(tmp_path):
    """The shipped one, alerting on everything."""
    shipped = Bundle.load()
    settings = replace(shipped.settings, threshold=0.0)
    Bundle.of(settings, shipped.weights, shipped.encoder_file).save(tmp_path / "eager")
    return tmp_path / "eager"


def test_a_change_of_model_mixes_nothing_and_rescore_notifies_no_one(
    hearsay, database, model, eager_model, monkeypatch
):
    def notified():
        Alerter(database, Settings(min_reach=0), AlertScope.ALL).catch_up()
        return [thread_id for (thread_id,) in database.rows("SELECT thread_id FROM notices")]

    new, aggregator = Bundle.load(eager_model), Aggregator(database)
    old_features = FeatureWorker(model.bundle, "cpu")
    for name, scorer in (("before", model.bundle), ("between", new)):
        windows = aggregator.process(
            messages([post(name, text=CHATTER)], live=True, may_notify=True)
        )
        Scorer(database, scorer, "cpu").process(old_features.process(windows))
    assert database.rows("SELECT thread_id FROM scores") == [("before",)]
    assert database.rows("SELECT thread_id FROM due_threads") == [("between",)]

    monkeypatch.setenv("HEARSAY_MODEL", str(eager_model))
    assert hearsay("forget", "between").code == 0
    assert hearsay("rescore").out == f"Scored 1 thread with model {new.version}.\n"
    assert database.rows("SELECT model_version FROM thread_scores") == [(new.version,)]
    assert (database.rows("SELECT thread_id FROM alerts"), notified()) == ([("before",)], [])
    assert "Scored 0 threads" in hearsay("rescore").out
    aggregator.process(messages([Repost("r", "before", START)]))
    assert notified() == ["before"]


def test_prune_needs_a_period_shows_first_and_keeps_verdicts(hearsay, database, tmp_path):
    def replay(**texts):
        rows = [
            {"id": k, "text": v, "created_at": "2014-01-01", "label": 1} for k, v in texts.items()
        ]
        hearsay("replay", write(tmp_path / "posts.json", rows), "--notify")

    replay(judged=RUMOR, labeled=CHATTER, reposted=CHATTER, old=CHATTER)
    hearsay("claims", "verdict", 1, "false")
    replay(inherited=RUMOR, alerted="BREAKING: Minister has reportedly resigned, sources say")
    database.rows("UPDATE labels SET labeled_by = 'user' WHERE thread_id = 'labeled'")
    assert "threads: 0" in hearsay("prune", "--older-than", "1").out
    database.rows("UPDATE threads SET changed_at = now() - interval '91 days'")
    Aggregator(database).process(messages([Repost("r", "reposted", START)]))

    before = snapshot(database)
    assert hearsay("prune").failed_with("no period is set")
    assert hearsay("prune", "--older-than", "0").failed_with("a number of days")
    counts = "threads: 3, posts: 3, alerts: 2, dead letters: 0."
    assert counts in hearsay("prune", "--older-than", "90d", "--dry-run").out
    assert snapshot(database) == before
    assert counts in hearsay("prune", "--older-than", "90d").out
    kept = database.rows("SELECT post_id FROM posts ORDER BY 1")
    assert kept == [("judged",), ("labeled",), ("reposted",)]
    assert database.rows("SELECT text, verdict FROM claims") == [(RUMOR, "false")]


def test_a_backup_restores_whole_into_the_embedded_database_and_back(
    hearsay, database, new_database_url, tmp_path, monkeypatch
):
    first, second = tmp_path / "first.dump", tmp_path / "second.dump"
    hearsay(
        "demo",
    )
    hearsay("claims", "verdict", 1, "false")
    assert hearsay("db", "backup", first).code == 0
    assert first.stat().st_mode & 0o777 == 0o600
    assert hearsay("db", "backup", first).failed_with("exists")
    assert hearsay("db", "restore", first).failed_with("not empty")

    monkeypatch.delenv("HEARSAY_DATABASE_URL")
    with open_database(Settings()):
        assert hearsay("db", "restore", __file__).failed_with("is not a backup")
        cut = write(tmp_path / "cut.dump", first.read_bytes()[:-2_000])
        assert hearsay("db", "restore", cut).failed_with("pg_restore")
        assert hearsay("db", "restore", first).code == hearsay("db", "backup", second).code == 0

    monkeypatch.setenv("HEARSAY_DATABASE_URL", url := new_database_url())
    assert hearsay("db", "restore", second).code == 0
    with connect(url) as restored:
        assert values(restored) == values(database)
    row = {"id": "new", "text": RUMOR, "created_at": "2020-01-01"}
    assert "make 1 claim" in hearsay("replay", write(tmp_path / "new.json", row)).out


@pytest.mark.parametrize("fails", [False, True])
def test_a_migration_runs_once_on_a_filled_database_or_not_at_all(
    hearsay, database, tmp_path, monkeypatch, fails
):
    hearsay("demo")
    before, head = values(database), database.rows("TABLE hearsay_schema_version")[0][0]
    scripts = shutil.copytree(Path(hearsay_migrations.__file__).parent, tmp_path / "scripts")
    (scripts / "versions" / "next.py").write_text(f"""
from alembic import op
revision, down_revision = "next", "{head}"
def upgrade():
    op.execute("CREATE TABLE copied AS SELECT count(*) FROM posts; SELECT 1 / {int(not fails)}")
""")

    def start(_):
        try:
            with connect(database.address()):
                return "started"
        except HearsayError as error:
            return str(error)

    with monkeypatch.context() as later_release, ThreadPoolExecutor(2) as pool:
        later_release.setattr(schema, "SCRIPTS", str(scripts))
        outcomes = set(pool.map(start, range(2)))
    if fails:
        assert (outcomes, values(database)) == (
            {"cannot set up the database: division by zero"},
            before,
        )
    else:
        added = {"copied": ["(29)"], "hearsay_schema_version": ["(next)"]}
        assert (outcomes, values(database)) == ({"started"}, before | added)
        assert hearsay("claims").failed_with("newer than this Hearsay")
