"""The `hearsay` command, which imports a subcommand's module only when that subcommand runs."""

import errno
import gc
import io
import logging
import pkgutil
import signal
import sys
from types import FrameType
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from hearsay.cli.options import hide_types_in_help
from hearsay.display.terminal import printable
from hearsay.runtime import LOG_FORMAT
from hearsay.runtime.signals import ending_signals
from hearsay_shared.errors import HearsayError

# For each command: its function or its Typer group in this package, and its line in the help.
COMMANDS = {
    "demo": ("analyst.replay:demo", "Try Hearsay on an invented story."),
    "score": ("analyst.score:score", "Score texts or files, with no database."),
    "replay": ("analyst.replay:replay", "Stream files of posts through the pipeline."),
    "watch": ("analyst.watch:app", "Follow a feed, and alert on likely rumors."),
    "check": ("analyst.check:check", "Score one conversation from Bluesky or X."),
    "explain": ("analyst.explain:explain", "Show why a thread got its score."),
    "claims": ("analyst.claims:app", "List, judge and mute claims."),
    "sql": ("analyst.sql:sql", "Query the database."),
    "serve": ("analyst.serve:serve", "Serve the web console."),
    "worker": ("operator.worker:worker", "Run one stage of the pipeline."),
    "status": ("operator.status:status", "Show the workers, the feeds and the backlog."),
    "test-message": ("operator.channels:test_message", "Check that each channel works."),
    "outbox": ("operator.outbox:app", "List or drop undelivered messages."),
    "dead-letters": ("operator.dead_letters:app", "List, retry or drop refused records."),
    "forget": ("operator.forget:forget", "Erase posts or authors for good."),
    "prune": ("operator.prune:prune", "Delete old threads."),
    "rescore": ("operator.rescore:rescore", "Score the stored threads with a new model."),
    "db": ("operator.db:app", "Set up, back up or connect to the database."),
    "grafana": ("operator.grafana:app", "Install the dashboards."),
    "download": ("researcher.download:download", "Fetch a public data set."),
    "train": ("researcher.train:train", "Train a model."),
    "evaluate": ("researcher.evaluate:evaluate", "Measure or compare models on unseen threads."),
}


class _LazyGroup(TyperGroup):
    """A group that lists placeholders, and loads the real command once one is chosen."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (target, summary) in COMMANDS.items():
            panel = f"For the {target.partition('.')[0]}"
            self.add_command(TyperCommand(name, help=summary, rich_help_panel=panel))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str, Any, list[str]]:
        super().resolve_command(ctx, args)  # This refuses an unknown name, with a suggestion.
        name, loaded = args[0], typer.Typer()
        target = pkgutil.resolve_name(f"{__package__}.{COMMANDS[name][0]}")
        if isinstance(target, typer.Typer):
            loaded.add_typer(target, name=name)
        else:  # A query can start with a -- comment.
            loaded.command(name, context_settings={"ignore_unknown_options": name == "sql"})(target)
        return name, typer.main.get_group(loaded).commands[name], args[1:]


app = typer.Typer(
    cls=_LazyGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # Typer's tracebacks can show variables, and so passwords.
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hearsay {version('hearsay-monitor')}")
        raise typer.Exit


@app.callback()
def _hearsay(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Watch conversations as they unfold, alert on likely rumors, and show why."""


def main() -> None:
    """Run the command in `sys.argv`. A fault in the input or the settings exits with one line."""
    gc.set_threshold(50_000)  # Batches of posts would set off the collector all the time.
    # Leave by an exception, so that the embedded database is released.
    for number in ending_signals():
        signal.signal(number, _exit)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A post can hold what the locale cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format=LOG_FORMAT)
    # The Kafka client's failures reach us as exceptions, and its log would bury our one line.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    hide_types_in_help()
    try:
        app(prog_name="hearsay")
    except HearsayError as error:
        sys.exit(f"hearsay: {printable(str(error))}")
    except MemoryError:
        sys.exit("hearsay: the memory has run out")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        place = printable(str(error.filename or "a file"))
        sys.exit(f"hearsay: cannot write {place}: {error.strerror}")


def _exit(number: int, _frame: FrameType | None) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # A second signal must not cut the cleanup.
    sys.exit(128 + number)
