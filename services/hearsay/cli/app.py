"""The `hearsay` command."""

import errno
import gc
import io
import logging
import signal
import sys
from types import FrameType

import typer

from hearsay.cli.analyst import check, claims, demo, explain, replay, score, serve, sql, watch
from hearsay.cli.operator import (
    db,
    dead_letters,
    forget,
    grafana,
    notify,
    outbox,
    prune,
    rescore,
    status,
    worker,
)
from hearsay.cli.researcher import download, evaluate, train
from hearsay.display.terminal import printable
from hearsay.runtime.signals import ending_signals
from hearsay_shared.errors import HearsayError

app = typer.Typer(
    help="Watch conversations as they unfold, alert on likely rumors, and show why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # Its tracebacks can show variables, and so passwords.
)
app.command()(demo.demo)
app.command()(score.score)
app.command()(replay.replay)
app.add_typer(watch.app, name="watch")
app.command()(check.check)
app.command()(explain.explain)
app.add_typer(claims.app, name="claims")
app.command()(forget.forget)
app.command()(notify.test_message)
# A query can start with a -- comment.
app.command(context_settings={"ignore_unknown_options": True})(sql.sql)
app.command()(serve.serve)
app.command()(worker.worker)
app.command()(status.status)
app.add_typer(dead_letters.app, name="dead-letters")
app.add_typer(outbox.app, name="outbox")
app.command()(rescore.rescore)
app.command()(prune.prune)
app.add_typer(db.app, name="db")
app.add_typer(grafana.app, name="grafana")
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(download.download)


def main() -> None:
    gc.set_threshold(50_000)  # Batches of posts would set off the collector all the time.
    # Leave by an exception, so that the embedded database is released.
    for number in ending_signals():
        signal.signal(number, _exit)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A post can hold what the locale cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # Its failures reach us as exceptions, and would otherwise bury our one line.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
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
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # A second one must not cut the cleanup short.
    sys.exit(128 + number)
