"""Time SQL, Grafana's queries and the console's pages with a million posts stored.

    PYTHONPATH=deploy:tests/support python benchmarks/queries.py PATH

The script replays PATH, and copies the rows under new ids and events until there are enough.
"""

import argparse
import math
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import httpx
import psycopg2

from harness import HEARSAY, empty_home, settings_of, wait_for
from hearsay.store.database import open_database
from hearsay.store.operations.reader_role import READER, set_up_reader
from loopback.grafana_sql import expand, queries
from stack.broker import free_port
from stack.processes import running

POSTS = 1_000_000
_RUNS = 5
_TABLES = ("threads", "posts", "scores", "latest_scores", "claim_states", "alerts", "labels")
_RENAMED = {
    **{name: f"{name} || '-' || copy" for name in ("thread_id", "post_id", "parent_id", "event")},
    **{
        name: f"array(SELECT id || '-' || copy FROM unnest({name}) id)"
        for name in ("post_ids", "window_post_ids")
    },
    **{name: f"{name} + copy * 1000000" for name in ("claim_id", "alert_id")},
    **{name: f"{name} - copy * interval '10 min'" for name in ("arrived_at", "raised_at")},
}
_WEEK_OF_SAMPLES = """
    INSERT INTO pipeline_samples SELECT at, stage, 100, 5, 20, 1
    FROM generate_series(now() - interval '7 days', now(), '15 s') at,
         unnest(ARRAY['aggregator', 'features', 'scorer']) stage
"""


def multiply(cursor: Any) -> None:
    """Copy the stored rows until there are POSTS posts, and add a week of pipeline samples."""

    def one(query: str) -> Any:
        cursor.execute(query)
        return cursor.fetchone()[0]

    copies = math.ceil(POSTS / one("SELECT count(*) FROM posts")) - 1
    cursor.execute("SET session_replication_role = replica")  # The copies need no checking.
    for table in _TABLES:
        cursor.execute(f"SELECT * FROM {table} LIMIT 0")
        columns = ", ".join(_RENAMED.get(each.name, each.name) for each in cursor.description)
        cursor.execute(f"""
            INSERT INTO {table} OVERRIDING SYSTEM VALUE
            SELECT {columns} FROM generate_series(1, {copies}) copy, {table}
        """)
    cursor.execute("UPDATE claim_states SET verdict = 'false' WHERE claim_id % 20 = 0")
    cursor.execute(_WEEK_OF_SAMPLES)
    cursor.execute("ANALYZE")
    print(", ".join(f"{one(f'SELECT count(*) FROM {each}'):,} {each}" for each in _TABLES))


def report(title: str, work: dict[str, Callable[[], object]]) -> None:
    """Time each piece of work, and print the five slowest."""

    def milliseconds(run: Callable[[], object]) -> float:
        started = time.perf_counter()
        run()
        return 1_000 * (time.perf_counter() - started)

    times = {
        name: statistics.median(milliseconds(run) for _ in range(_RUNS))
        for name, run in work.items()
    }
    print(f"{title} ({len(times)}; the slowest, as the median of {_RUNS} runs)")
    for name in sorted(times, key=times.__getitem__, reverse=True)[:5]:
        print(f"  {times[name]:6.1f} ms  {name}")


def measure(cursor: Any, console: httpx.Client) -> None:
    def fetch(query: str) -> list[Any]:
        cursor.execute(query)
        return list(cursor.fetchall())

    [(thread_id, claim_id)] = fetch("""
        SELECT thread_id, claim_id FROM alerts JOIN thread_scores USING (thread_id)
        ORDER BY posts_stored DESC LIMIT 1
    """)
    views = ("thread_scores", "leg_explanations", "feature_explanations", "post_explanations")
    parts = [f"SELECT * FROM {view} WHERE thread_id = '{thread_id}'" for view in views]
    report("One thread's explanation", {"all four views": lambda: list(map(fetch, parts))})

    variables = {
        name: [value for (value,) in fetch(f"SELECT DISTINCT {name} FROM thread_scores")]
        for name in ("origin", "event")
    }
    variables["thread"] = [""]
    expanded = {name: partial(fetch, expand(sql, variables)) for name, sql in queries()}
    report("Grafana's queries, over everything", dict(expanded))

    filters = ("", "state=all&sort=top", "state=all", "state=all&q=police+say", "q=zzz", "page=100")
    pages = [f"{queue}?{each}" for queue in ("/", "/threads") for each in filters]
    pages += [f"/claims/{claim_id}", f"/threads/{thread_id}", f"/threads/{thread_id}?at=alert"]

    def get(page: str) -> None:
        console.get(page).raise_for_status()

    report("The console's pages", {page: partial(get, page) for page in pages})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    path, port = parser.parse_args().path, free_port()
    with empty_home() as environment:
        settings = settings_of(environment)
        log = settings.home / "log"
        with open_database(settings) as database:
            subprocess.run(
                [*HEARSAY, "replay", path], env=environment, check=True, capture_output=True
            )
            database.run(set_up_reader, "unused")
            with closing(psycopg2.connect(database.address())) as owner:
                owner.autocommit = True
                multiply(owner.cursor())
            with (
                running([*HEARSAY, "serve", f"--port={port}"], log, environment),
                closing(psycopg2.connect(database.address(), user=READER)) as reader,
                httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as console,
            ):
                wait_for(lambda: "sign-in" in log.read_text(), "the console")
                token = settings.console_token_file.read_text()
                console.headers["Authorization"] = f"Bearer {token}"
                measure(reader.cursor(), console)


if __name__ == "__main__":
    main()
