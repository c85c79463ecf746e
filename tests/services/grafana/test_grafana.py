"""Dashboards and rules, without a Grafana server: their schema, their queries, and `push`."""

import importlib
import json
import os
import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import psycopg2
import pytest
from grafana_foundation_sdk.models import alerting, dashboard, expr

from grafana_schema import faults
from hearsay.grafana.dashboards import DASHBOARDS
from hearsay.grafana.data_source import data_source
from hearsay.grafana.rules import RULES
from hearsay.store.operations.reader_role import PUBLIC, READER
from loopback.grafana import TOKEN, GrafanaServer
from loopback.grafana_sql import expand

PANELS = [(board["title"], panel) for board in DASHBOARDS for panel in board["panels"]]
EXTRA = Path(sys.prefix, "grafana-extra")


def test_dashboards_and_rules_fit_the_schemas():
    found = [fault for board in DASHBOARDS for fault in faults(board, dashboard.Dashboard)]
    for _, panel in PANELS:
        plugin = importlib.import_module(f"grafana_foundation_sdk.models.{panel['type']}")
        found += faults(panel["options"], plugin.Options, panel["title"])
        if custom := panel["fieldConfig"]["defaults"].get("custom"):
            found += faults(custom, plugin.FieldConfig, panel["title"])
    for rule in RULES:
        found += faults(rule, alerting.Rule) + faults(rule["data"][1]["model"], expr.TypeThreshold)
    assert found == []
    assert "markdown" not in json.dumps(DASHBOARDS)


def test_the_schema_check_can_fail():
    broken = {**RULES[0], "noDataState": "Fine", "orgID": "1", "colour": "red"}
    del broken["for"]
    assert len(faults(broken, alerting.Rule)) == 4


@pytest.fixture
def read(hearsay, database, pheme, monkeypatch):
    """Return a function that runs a query as the read-only role."""
    monkeypatch.setenv("HEARSAY_READER_PASSWORD", "it's invented")
    assert hearsay("db", "migrate").code == hearsay("db", "migrate").code == 0
    connection = psycopg2.connect(database.address(), user=READER)
    connection.autocommit = True

    def read(sql, **variables):
        everything = {"origin": ["pheme", "it's"], "event": ["fire", "flood"], "thread": [""]}
        (cursor := connection.cursor()).execute(expand(sql, everything | variables))
        names = [column.name for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor] if names else None

    yield read
    connection.close()


def sql_of(title):
    [panel] = [panel for _, panel in PANELS if panel["title"] == title]
    return panel["targets"][0]["rawSql"]


def test_every_panel_gets_its_columns_and_the_filters_work(hearsay, database, pheme, read):
    next(pheme.glob("*/*/*/reactions")).joinpath("9.json").write_text("broken")
    hearsay("replay", pheme)
    hearsay("claims", "verdict", 1, "false")
    database.rows("INSERT INTO workers VALUES ('w', 'scorer', 'p', 'v', 'host', now())")
    for board, panel in PANELS:
        rows = read(panel["targets"][0]["rawSql"])
        units = {
            each["matcher"]["options"]: each["properties"][0]["value"]
            for each in panel["fieldConfig"]["overrides"]
        }
        assert rows, (board, panel["title"])
        assert list(rows[0]) == list(units), panel["title"]
        for name, unit in units.items():
            kinds = {"string": str, "dateTimeAsIso": datetime | Decimal}.get(
                unit, int | float | Decimal
            )
            assert all(isinstance(row[name], kinds | None) for row in rows), (panel["title"], name)
    assert [read(each["query"]) for each in DASHBOARDS[0]["templating"]["list"]] == [
        [{"origin": "pheme"}],
        [{"coalesce": "fire"}, {"coalesce": "flood"}],
    ]
    counts = [read(sql_of("Posts"), event=events)[0]["value"] for events in (["fire"], [])]
    assert counts == [30, 0]
    [source] = read(sql_of("Source"), thread=[" 500000000000100400"])
    assert (source["thread"], source["posts"]) == ("500000000000100400", 5)


def test_precision_leaves_out_the_threads_that_the_model_was_trained_on(
    hearsay, pheme, second_model, read, monkeypatch
):
    monkeypatch.setenv("HEARSAY_MODEL", str(second_model))
    hearsay("replay", pheme)
    fire, flood = read(sql_of("Against labels"))
    assert (fire["labeled"], fire["trained on"], fire["recall"] is not None) == (10, 0, True)
    assert list(flood.values()) == ["flood", 0, 10, None, None]


def test_the_rules_fire_on_a_surge_and_on_a_stall(hearsay, database, pheme, read):
    def firing():
        return [read(rule["data"][0]["model"]["rawSql"])[0]["value"] > 0 for rule in RULES]

    hearsay("replay", pheme)
    assert firing() == [False, False]
    database.rows("""
        UPDATE threads SET live = true;
        INSERT INTO alerts (thread_id, revision, model_version)
        SELECT thread_id, revision, model_version FROM latest_scores ON CONFLICT DO NOTHING;
        INSERT INTO due_threads SELECT thread_id, now(), now() - interval '5 min' FROM threads
    """)
    assert firing() == [True, False]
    database.rows("UPDATE pipeline_samples SET sampled_at = sampled_at - interval '5 min'")
    assert firing() == [True, True]
    assert "threads are due" in hearsay("status").out


def test_the_role_reads_the_public_tables_and_nothing_else(read):
    assert [read(f"SELECT * FROM {name} LIMIT 0") for name in PUBLIC] == [[]] * len(PUBLIC)
    read("SET default_transaction_read_only = off")
    for forbidden in ("DELETE FROM posts", "SELECT * FROM tombstones", "CREATE TABLE t ()"):
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            read(forbidden)


def test_the_data_source_takes_tls_and_never_the_owner_from_the_url(certificates):
    source = data_source("postgresql://owner:invented@db.invalid:5/a%20b", "reader's")
    assert "invented" not in json.dumps(source)
    assert (source["url"], source["jsonData"]["database"]) == ("db.invalid:5", "a b")
    assert source["jsonData"]["sslmode"] == "verify-full"
    verified = data_source(f"postgresql://h/d?sslrootcert={certificates / 'ca.pem'}", "")
    assert "BEGIN CERTIFICATE" in verified["secureJsonData"]["tlsCACert"]


def test_push_installs_everything_and_can_be_repeated(hearsay, database, monkeypatch):
    if not EXTRA.exists():
        pytest.skip("needs the grafana extra, as `make install` lays it out")

    def push(token=TOKEN):
        environment = os.environ | {"PYTHONPATH": str(EXTRA), "HEARSAY_GRAFANA_TOKEN": token}
        command = [sys.executable, "-m", "hearsay", "grafana", "push", f"{server.url}/"]
        command.append("--database-host=db:5432")
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    monkeypatch.setenv("HEARSAY_READER_PASSWORD", "invented")
    with GrafanaServer() as server:
        assert push().stdout.count("Installed") == 7
        first = dict(server.things)
        assert (push().returncode, server.things, len(first)) == (0, first, 8)
        assert first["/api/datasources", "hearsay"]["user"] == READER
        assert "check HEARSAY_GRAFANA_TOKEN" in push("wrong").stderr
    assert push().stderr.startswith("hearsay: cannot reach Grafana")
    assert hearsay("grafana", "push", server.url).failed_with("the grafana extra")


def test_provisioning_makes_one_folder_and_verifies_a_remote_database(hearsay, tmp_path):
    def read(kind):
        return json.loads((tmp_path / kind / "hearsay.yaml").read_text())

    hearsay("grafana", "write", tmp_path, "--database", "postgresql://db.invalid/hearsay")
    [provider], [group] = read("dashboards")["providers"], read("alerting")["groups"]
    assert (provider["folder"], "folderUid" in provider) == (group["folder"], False)
    assert read("datasources")["datasources"][0]["jsonData"]["sslmode"] == "verify-full"
