"""The command `hearsay rescore`, which applies a new model to the stored threads."""

from more_itertools import chunked

from hearsay.cli.progress import Progress
from hearsay.display.terminal import counted
from hearsay.runners.factory import open_runner
from hearsay.settings import load_settings
from hearsay.store.database import open_database
from hearsay.store.scores.due import threads_to_rescore

_BATCH_SIZE = 100  # This is about a second of work, so live posts don't wait long behind it.


def rescore() -> None:
    """Score every stored thread that the current model has not scored. No one is notified."""
    settings = load_settings()
    with (
        open_database(settings) as database,
        Progress() as progress,
        open_runner(settings, database) as runner,
    ):
        thread_ids = database.run(threads_to_rescore, runner.model_version)
        progress.step("Scoring threads", len(thread_ids))
        for batch in chunked(thread_ids, _BATCH_SIZE):
            runner.finish(batch, lambda _: None)
            progress.advance(len(batch))
    print(f"Scored {counted(len(thread_ids), 'thread')} with model {runner.model_version}.")
