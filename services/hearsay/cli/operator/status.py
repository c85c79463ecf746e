"""The command `hearsay status`, which reports the pipeline's health."""

import json
from typing import Any

import typer

from hearsay.cli.options import AsJson
from hearsay.display.terminal import open_console, plain_table, printable
from hearsay.settings import Settings, load_settings
from hearsay.stages.names import Stage
from hearsay.store.database import open_database
from hearsay.store.feeds.x_state import usage_today
from hearsay.store.operations.workers import load_status
from hearsay_shared.errors import HearsayError

Rows = list[dict[str, Any]]


def status(as_json: AsJson = False) -> None:
    """Show the workers, the feeds and the backlog. Exit with 1 if something is wrong."""
    settings = load_settings()
    with open_database(settings) as database:
        workers, feeds, [backlog], stalls = (each.records for each in database.run(load_status))
        usage = database.run(usage_today)
    problems = [f"{each['stage']}: {each['cause']}" for each in stalls]
    lags: dict[Stage, int] = {}
    if settings.kafka:
        running = {each["stage"] for each in workers if each["state"] == "running"}
        problems += [f"{stage}: no worker is running" for stage in Stage if stage not in running]
        known = {each["stage"] for each in workers}
        workers += [
            {"stage": stage, "state": "never seen"} for stage in Stage if stage not in known
        ]
        try:
            lags = _lags(settings)
        except HearsayError as error:
            problems.append(str(error))
    workers = [each | {"lag": lags.get(each["stage"])} for each in workers]
    problems += [
        f"{each['source']}: {each['trouble']}"
        for each in feeds
        if each["watching"] and each["trouble"]
    ]
    if as_json:
        found = {"workers": workers, "sources": feeds, **backlog, "problems": problems}
        found["x_today"] = usage and {**usage._asdict(), "estimated_dollars": usage.dollars}
        print(json.dumps(found, indent=2))
    else:
        _print(workers, feeds, backlog, problems)
        if usage:
            print(f"Read from X today: {usage}")
    raise typer.Exit(bool(problems))


def _lags(settings: Settings) -> dict[Stage, int]:
    from hearsay.runners.kafka.offsets import Offsets
    from hearsay.runners.kafka.topics import Topics, open_admin, reaching

    topics = Topics.of(settings)
    with open_admin(topics) as admin, reaching(topics):
        return Offsets(admin, topics).lags()


def _print(workers: Rows, feeds: Rows, backlog: dict[str, int], problems: list[str]) -> None:
    console = open_console()
    table = plain_table("worker", "state", "last sign of life", "lag", "host", "model")
    rows = list(workers)
    for feed in feeds:
        state = "running" if feed["watching"] else "stopped"
        rows.append(feed | {"stage": f"watch {feed['source']}", "state": state})
    for each in rows:
        ago, lag = each.get("seconds_ago"), each.get("lag")
        cells = [each["stage"], each["state"], ago is not None and f"{ago:,} s ago"]
        cells += [lag is not None and f"{lag:,}", each.get("host"), each.get("model_version")]
        table.add_row(*(printable(cell or "-") for cell in cells))
    console.print(table if rows else "No workers. Without Kafka, each command runs its own stages.")
    console.print()
    for name, count in backlog.items():
        console.print(f"{name.replace('_', ' ').capitalize()}: {count:,}")
    for problem in problems:
        console.print(f"Problem: {printable(problem)}", style="red", soft_wrap=True)
