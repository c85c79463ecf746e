"""What version 0.1.0 stored still opens. That version wrote the files in `released/`.

`desk.dump` holds the demo, a replay of invented posts with labels and reposts, a verdict, two
mutes, a forgotten author, dead letters and undelivered messages. `topics/` holds records that still
waited when it was made, and `queries.sql` the queries of that version's docs.
"""

import json
import os
import subprocess
import uuid
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest
from kafka import KafkaProducer
from sqlalchemy import make_url

from deployments import connect, deploy, eventually, everything
from hearsay.feeds.demo import read_demo
from hearsay.records import FeaturesRecord, decode
from hearsay.settings import Settings
from hearsay.stages.names import PIPELINE, AlertScope
from hearsay.stages.notifier import Notifier
from hearsay.store.server.programs import find_clients
from hearsay_model.offline import Model
from hearsay_model.predict import Predictor
from live import about

RELEASED = Path(__file__).with_name("released")
SCORES = json.loads((RELEASED / "demo_scores.json").read_bytes())


@pytest.fixture(scope="module")
def old_model():
    return Model(RELEASED / "bundle", "cpu")


def test_a_bundle_of_format_1_keeps_its_version_and_its_scores(old_model):
    threads = read_demo().conversations
    scores = old_model.score(each.posts for each in threads)
    found = {each.thread_id: score.p_rumor for each, score in zip(threads, scores, strict=True)}
    assert found == pytest.approx(SCORES["p_rumor"], abs=0.05)
    assert old_model.bundle.version == SCORES["model_version"]
    assert (scores[1].kind, scores[1].reasons[0]) == (None, "What it says resembles earlier rumors")


def test_a_features_record_of_version_1_is_scored(old_model):
    record = decode((RELEASED / "features.json").read_bytes(), FeaturesRecord)
    features = record.unpack({leg.name: leg.columns for leg in old_model.bundle.settings.legs})
    [score] = Predictor(old_model.bundle, "cpu").predict([features])
    assert score.p_rumor == pytest.approx(SCORES["p_rumor"][record.thread_id], abs=1e-3)


def load_unchanged(url):
    """Make the database as version 0.1.0 left it, with its statistics, and return a connection."""
    [program, *_] = find_clients("pg_restore", 15)
    subprocess.run([program, "--no-owner", f"--dbname={url}", RELEASED / "desk.dump"], check=True)
    connection = psycopg2.connect(url)
    connection.autocommit = True
    connection.cursor().execute("ANALYZE")
    return connection


def contents(connection, columns=None):
    """Every row of every table and view, with the columns that are given or else with all."""
    cursor = connection.cursor()
    cursor.execute("""
        SELECT table_name, string_agg(quote_ident(column_name), ', ' ORDER BY ordinal_position)
        FROM information_schema.columns WHERE table_schema = 'public'
        AND table_name NOT IN ('hearsay_schema_version', 'stalls') GROUP BY 1
    """)
    columns, rows = columns or dict(cursor.fetchall()), {}
    for table, names in columns.items():
        cursor.execute(f"SELECT t::text FROM (SELECT {names} FROM {table}) t ORDER BY 1")
        rows[table] = [row for (row,) in cursor]
    return columns, rows


@pytest.fixture(params=["in place", "in place, by an ordinary role", "from a backup"])
def upgraded(request, hearsay, new_database_url, database, monkeypatch):
    """The released database after the upgrade, with its rows from `before` and `after` that."""
    url = new_database_url()
    if "ordinary" in request.param:
        role, name = f"role_{uuid.uuid4().hex}", make_url(url).database
        database.rows(f"CREATE ROLE {role} LOGIN; ALTER DATABASE {name} OWNER TO {role}")
        url = make_url(url).set(username=role).render_as_string()
    with closing(load_unchanged(url)) as old:
        columns, before = contents(old)
    if "backup" in request.param:
        url = os.environ["HEARSAY_DATABASE_URL"]
        assert hearsay("db", "restore", RELEASED / "desk.dump").code == 0
    monkeypatch.setenv("HEARSAY_DATABASE_URL", url)
    with connect(url) as upgraded, closing(psycopg2.connect(url)) as new:
        upgraded.before, (_, upgraded.after) = before, contents(new, columns)
        new.rollback()
        yield upgraded


def test_a_released_database_opens_whole_and_works(hearsay, upgraded, receiver):
    before, after = upgraded.before, upgraded.after
    assert all(before[each] for each in ("claims", "labels", "reposts", "tombstones", "deliveries"))
    # The one change is that a dead letter of a forgotten author loses its payload.
    [leaked] = set(before.pop("dead_letters")) - set(kept := after.pop("dead_letters"))
    assert ("invented-regretful" in leaked, "invented-gil" in str(kept), len(kept)) == (
        True,
        True,
        2,
    )
    assert after == before
    statistics = str(upgraded.rows("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'"))
    assert not any(each in statistics for each in ("hostages", "invented-ada", "regret"))

    for query in (RELEASED / "queries.sql").read_text().split(";\n")[:-1]:
        assert json.loads(hearsay("sql", query, "--format", "json").out), query
    decided = "SELECT thread_id, verdict, muted FROM claims WHERE muted OR verdict IS NOT NULL"
    assert sorted(upgraded.rows(decided)) == [
        ("demo-2", "false", False),
        ("demo-3", None, True),
        ("w5", None, True),
    ]
    assert "resembles earlier rumors" in hearsay("explain", "demo-2").out

    notifier = Notifier(upgraded, Settings(), AlertScope.ALL)
    _, webhook = notifier.channels
    upgraded.rows("UPDATE deliveries SET next_attempt_at = now()")
    while notifier.deliver(webhook):
        pass
    assert about(receiver.messages()) == ["w1"]

    assert hearsay("forget", "--author", "invented-gil").code == 0
    assert "invented-gil" not in everything(upgraded)


def test_a_rescore_gives_released_threads_their_kinds(hearsay, database):
    assert hearsay("db", "restore", RELEASED / "desk.dump").code == 0
    demo = "SELECT thread_id, {} FROM thread_scores WHERE origin = 'demo'"
    assert dict(database.rows(demo.format("p_rumor"))) == pytest.approx(SCORES["p_rumor"], abs=1e-3)
    assert database.rows("SELECT DISTINCT kind FROM score_history") == [(None,)]
    assert hearsay("rescore").code == 0
    kinds = dict(database.rows(demo.format("kind")))
    assert (kinds["demo-1"], kinds["demo-3"]) == ("no-claim", "unconfirmed")


def test_records_that_were_left_in_the_topics_are_read(hearsay, database, kafka_address, tmp_path):
    assert hearsay("db", "restore", RELEASED / "desk.dump").code == 0
    with deploy(os.environ["HEARSAY_DATABASE_URL"], tmp_path, kafka_address, PIPELINE) as system:
        with closing(KafkaProducer(bootstrap_servers=kafka_address)) as producer:
            for file in (RELEASED / "topics").iterdir():
                for record in file.read_bytes().splitlines():
                    producer.send(system.settings.topic_prefix + file.stem, record, b"key").get()
        system.deliver()
        query = "SELECT thread_id, post_count, reach FROM thread_scores WHERE live ORDER BY 1"
        eventually(lambda: system.rows(query) == [("k1", 1, 0), ("k2", 1, 0), ("k3", 2, 1)])
        assert system.rows("SELECT DISTINCT stage FROM dead_letters") == [("reader",)]
