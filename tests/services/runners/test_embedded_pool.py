"""The embedded runner's processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

import invented
from deployments import eventually, messages
from hearsay.runners.embedded import pool, runner
from hearsay.runners.factory import open_runner
from hearsay.runtime import metrics
from hearsay.settings import Settings
from hearsay.stages.aggregator import Aggregator
from hearsay.store.scores.scores import load_summaries
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import posting_order
from hearsay_shared.threads import scheduled_windows

THREADS = [invented.thread(f"t{number}", 1 + number, number % 2) for number in range(12)]
POSTS = sorted((post for each in THREADS for post in each), key=posting_order)


def scored(database, running, records):
    """Has the pool score the windows, and reads their scores back in the same order."""
    running.submit(records)
    running.wait()
    stored = database.run(load_summaries, [each[0].id for each in THREADS], Bundle.load().version)
    by_revision = {(each.thread_id, each.revision): each for each in stored}
    return [by_revision[each.thread_id, each.revision.number] for each in records]


@pytest.mark.parametrize("count", [1, 3])
def test_any_number_of_processes_gives_each_window_its_score(database, model, monkeypatch, count):
    monkeypatch.setattr(pool, "cpu_count", lambda: count)
    monkeypatch.setattr(pool, "_FIRST_THREADS", 2)
    records = Aggregator(database).process(messages(POSTS))
    windows = [each.posts for each in records]
    with closing(pool.ScoringPool(Settings(device="cpu"), model.bundle)) as running:
        found = [each.p_rumor for each in scored(database, running, records)]
    expected = [each.p_rumor for each in model.score(windows)]
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_small_run_starts_one_process(database, monkeypatch):
    monkeypatch.setattr(pool, "cpu_count", lambda: 4)
    with open_runner(Settings(device="cpu"), database) as embedded:
        embedded.send(messages(POSTS, bulk=False))
        assert len(multiprocessing.active_children()) == 1
    assert multiprocessing.active_children() == []


def test_scores_that_are_under_way_all_arrive_and_are_timed(database, monkeypatch):
    monkeypatch.setattr(runner, "_WINDOWS_AT_ONCE", 3)
    with open_runner(Settings(device="cpu"), database) as embedded:
        embedded.send(messages(POSTS))
        assert database.rows("SELECT count(*) FROM due_threads") != [(0,)]
        embedded.finish([each[0].id for each in THREADS], lambda _: None)
    assert database.rows("SELECT count(*) FROM due_threads") == [(0,)]
    expected = sum(len(list(scheduled_windows(each))) for each in THREADS)
    assert database.rows("SELECT count(*) FROM scores") == [(expected,)]
    timed = database.rows("SELECT DISTINCT stage FROM pipeline_samples WHERE cpu_seconds > 0")
    assert {"aggregator", "features", "scorer"} <= {stage for (stage,) in timed}


def test_an_expected_source_is_measured_ahead_and_scores_the_same(database, model):
    window = tuple(THREADS[1])
    records = Aggregator(database).process(messages(window))[-1:]
    with closing(pool.ScoringPool(Settings(device="cpu"), model.bundle)) as running:
        running.await_loading()
        metrics.take_samples()
        running.expect(replace(window[0], text="Another text under the same id"))
        eventually(lambda: metrics.take_samples()["features"].cpu_seconds)
        [found] = scored(database, running, records)
    assert found.p_rumor == pytest.approx(model.score([window])[0].p_rumor, abs=1e-4)


def test_a_process_that_dies_is_one_line_and_the_next_run_scores_the_rest(database):
    with open_runner(Settings(device="cpu"), database) as embedded:
        embedded.send(messages(THREADS[0], bulk=False))
        for process in eventually(multiprocessing.active_children):
            process.kill()
        with pytest.raises(HearsayError, match="run the command again"):
            embedded.send(messages(POSTS, bulk=False))
    with open_runner(Settings(device="cpu"), database) as embedded:
        embedded.send([])
    assert database.rows("SELECT count(*) FROM thread_scores") == [(len(THREADS),)]


def test_no_process_outlives_a_killed_command_or_imports_from_its_folder(database, tmp_path):
    (tmp_path / "tokenizers.py").write_text("raise SystemExit('imported from the folder')")
    rows = [{"id": n, "text": "Invented", "created_at": f"2026-03-0{n}"} for n in (1, 2)]
    file = invented.write(tmp_path / "posts.json", rows)
    script = Path(sys.executable).with_name("hearsay")
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONSAFEPATH"}
    (deep := tmp_path / ("too deep for a socket " * 6)).mkdir()
    environment["TMPDIR"] = str(deep)
    with subprocess.Popen(
        [script, "replay", file, "--speed", "1"], cwd=tmp_path, env=environment
    ) as command:
        try:
            eventually(lambda: command.poll() or database.rows("SELECT 1 FROM thread_scores"))
            helpers = psutil.Process(command.pid).children(recursive=True)
        finally:
            command.send_signal(signal.SIGKILL)
    assert len(helpers) >= 2
    eventually(lambda: not any(map(is_alive, helpers)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
