"""Each fault gives one line that names its cause, and a non-zero exit."""

import json
import shutil

import pytest
import torch

import invented
from hearsay_model.bundle import SHIPPED
from stack.broker import free_port


def test_bad_paths_and_options_store_nothing(hearsay, database, pheme, tmp_path):
    archive = invented.pack(pheme, tmp_path / "cut.tar.gz")
    archive.write_bytes(archive.read_bytes()[:-300])
    notes = invented.write(tmp_path / "other" / "notes.txt", b"Not a data set.\n")
    for arguments, cause in [
        ([tmp_path / "absent"], "absent does not exist"),
        ([tmp_path / ("x" * 300)], "name too long"),
        (["/dev/null"], "null holds no posts"),
        ([notes], "notes.txt holds no posts: it is not a data set"),
        ([invented.write(tmp_path / "empty", b"")], "empty holds no posts"),
        ([notes.parent], "other is not a data set"),
        ([invented.pack(notes.parent, tmp_path / "other.tgz")], "other.tgz is not a data set"),
        ([pheme, archive], "cut.tar.gz is cut off"),
        ([pheme, "--event", "quake"], "no event named 'quake'; it has fire, flood"),
        ([pheme, "--speed", "0"], "--speed"),
        ([pheme, "--speed", "nan"], "--speed"),
    ]:
        assert hearsay("replay", *arguments).failed_with(cause), cause
    assert database.rows("SELECT * FROM posts") == []


def test_an_unknown_thread(hearsay, database):
    assert hearsay("explain", "404'; --").failed_with("there is no thread 404'; --")


def edit_settings(**changes):
    def edit(folder):
        path = folder / "settings.json"
        invented.write(path, json.loads(path.read_bytes()) | changes)

    return edit


def flip_a_bit(folder):
    weights = bytearray((folder / "weights.safetensors").read_bytes())
    weights[-1] ^= 1
    (folder / "weights.safetensors").write_bytes(weights)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "there is no model at"),
        (flip_a_bit, "does not match its checksum"),
        (lambda folder: (folder / "weights.safetensors").unlink(), "weights.safetensors"),
        (lambda folder: (folder / "settings.json").write_text("{"), "is damaged: settings.json"),
        (edit_settings(threshold=7), "threshold"),
        (edit_settings(format=99), "has format 99"),
        (edit_settings(network={"width": 8}), "do not fit its settings"),
    ],
)
def test_a_damaged_model(hearsay, database, tmp_path, monkeypatch, damage, cause):
    damage(shutil.copytree(SHIPPED, tmp_path / "model"))
    monkeypatch.setenv("HEARSAY_MODEL", str(tmp_path / "model"))
    assert hearsay("demo").failed_with(cause)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgres://me:hunter2@127.0.0.1:{port}/db", "cannot reach the database"),
        ("postgresql://me:hunter2@127.0.0.1:{port}/db", "cannot reach the database"),
        ("postgresql://me:x@hunter2@127.0.0.1:{port}/db", "%40"),
        ("postgresql://me:hunter2@127.0.0.1:port/db", "must look like"),
        ("mysql://me:hunter2@127.0.0.1:{port}/db", "must look like"),
        ("hunter2", "must look like"),
    ],
)
def test_a_bad_database_url_never_shows_its_password(hearsay, monkeypatch, url, cause):
    monkeypatch.setenv("HEARSAY_DATABASE_URL", url.format(port=free_port()))
    run = hearsay("sql", "SELECT 1")
    assert run.failed_with(cause)
    assert "hunter2" not in run.err


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("HEARSAY_DEVICE", "tpu", "HEARSAY_DEVICE is not valid"),
        ("HEARSAY_DEVICE", f"cuda:{torch.cuda.device_count()}", "no such GPU"),
        ("HEARSAY_KAFKA", "127.0.0.1:port", "HEARSAY_KAFKA is not valid"),
    ],
)
def test_a_bad_setting(hearsay, database, monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    assert hearsay("demo").failed_with(cause)


def test_a_home_that_is_a_file(hearsay, tmp_path):
    (tmp_path / "home").touch()
    assert hearsay("sql", "SELECT 1").failed_with("as HEARSAY_HOME")


def test_a_worker_without_a_broker(hearsay):
    assert hearsay("worker", "scorer").failed_with("workers need HEARSAY_KAFKA")


def test_a_database_from_a_later_release(hearsay, database):
    database.rows("UPDATE hearsay_schema_version SET version_num = '9999'")
    assert hearsay("sql", "SELECT 1").failed_with("newer than this Hearsay")


def test_a_database_that_cannot_hold_every_text(hearsay, new_database_url, monkeypatch):
    monkeypatch.setenv(
        "HEARSAY_DATABASE_URL", new_database_url("ENCODING LATIN1 TEMPLATE template0")
    )
    assert hearsay("demo").failed_with("encoding is LATIN1")


def test_a_read_only_database_answers_queries_and_refuses_a_replay(hearsay, database):
    database.rows(f"ALTER DATABASE {database.url.database} SET default_transaction_read_only = on")
    assert hearsay("sql", "SELECT * FROM alerts").code == 0
    assert hearsay("demo").failed_with("read-only")
