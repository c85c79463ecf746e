"""The command `hearsay score`, which scores texts and files with no database."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from hearsay.cli.options import Dates, Format, Output
from hearsay.cli.progress import Progress, print_left_out
from hearsay.cli.rows import print_result
from hearsay.display.terminal import counted, excerpt, open_console, plain_table, printable
from hearsay.settings import load_settings
from hearsay.store.queries import QueryResult
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.datasets.reader import read_datasets
from hearsay_shared.errors import HearsayError
from hearsay_shared.formats.table.columns import Purpose
from hearsay_shared.posts import EARLIEST, MAX_TEXT_LENGTH, Post, storable

_COLUMNS = ["thread_id", "p_rumor", "alert", "kind", "reasons", "language", "post_count", "text"]
_TEXT_IN_TABLE = 300


def score(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE",
            help="Whatever replay reads, or any CSV or JSON with a column named text.",
            readable=False,
        ),
    ] = None,
    texts: Annotated[
        list[str] | None,
        typer.Option("--text", metavar="TEXT", help="Score this text. Repeatable."),
    ] = None,
    output: Output = Format.TABLE,
    dates: Dates = None,
) -> None:
    """Print each thread's score, kind and reasons. No database is needed, and nothing is stored."""
    if not (paths or texts):
        raise HearsayError("name a file to score, or give --text")
    threads = [_as_thread(f"text {at}", text.strip()) for at, text in enumerate(texts or (), 1)]
    settings, rows = load_settings(), []
    with Progress() as progress:
        progress.step("Reading files")
        datasets = read_datasets(paths or [], progress.advance, dates, purpose=Purpose.SCORE)
        threads += [each for dataset in datasets for each in dataset.conversations]
        scorable = [(each, each.source.text) for each in threads if each.source]

        progress.step("Loading the model")
        from hearsay_model.offline import Model

        model = Model(settings.model, settings.device)
        progress.step("Scoring", len(scorable))
        scores = model.stream(thread.posts for thread, _ in scorable)
        for (thread, text), found in zip(scorable, scores, strict=True):
            reasons = "; ".join(found.reasons) if output is Format.CSV else found.reasons
            figures = round(found.p_rumor, 4), model.alerts_on(found), found.kind
            rows.append(
                (thread.thread_id, *figures, reasons, found.language, len(thread.posts), text)
            )
            progress.advance()
    result = QueryResult(_COLUMNS, rows)
    if output is Format.TABLE:
        _print_table(result, model.bundle.version, model.bundle.settings.threshold)
    else:
        print_result(result, output)
    print_left_out(datasets, sys.stderr)
    if missing := len(threads) - len(scorable):
        print(f"Left out {counted(missing, 'thread')} with no source post.", file=sys.stderr)


def _as_thread(name: str, text: str) -> Conversation:
    if not 0 < len(text) <= MAX_TEXT_LENGTH:
        raise HearsayError(f"--text needs from 1 to {MAX_TEXT_LENGTH:,} characters")
    return Conversation(name, None, [Post(name, name, storable(text), EARLIEST)])


def _print_table(result: QueryResult, version: str, threshold: float) -> None:
    table = plain_table("rumor", "alert", "kind", "thread", "source and reasons", right=1)
    for row in result.records:
        style = "red" if row["alert"] else ""
        reasons = "".join(f"\n- {printable(each)}" for each in row["reasons"])
        table.add_row(
            Text(f"{row['p_rumor']:.0%}", style),
            Text("yes" if row["alert"] else "no", style),
            row["kind"] or "-",
            printable(row["thread_id"]),
            Text.assemble(excerpt(row["text"], _TEXT_IN_TABLE), (reasons, "dim")),
        )
    for column in table.columns[:3]:
        column.no_wrap = True
    table.columns[3].max_width = 26
    console, alerts = open_console(piped_width=140), sum(row["alert"] for row in result.records)
    console.print(table)
    console.print(
        f"{alerts:,} of {counted(len(result.rows), 'thread')} would alert. "
        f"Model {version} alerts at {threshold:.0%}.",
        style="dim",
    )
