"""What `replay` and `demo` share: a replay with progress, and the facts for its summary."""

import time
from collections.abc import Callable
from functools import partial

from hearsay.cli.progress import Progress
from hearsay.cli.summary import Summary
from hearsay.runners.runner import open_runner
from hearsay.settings import Settings
from hearsay.sources.replay import replay
from hearsay.store.database import Database
from hearsay.store.models import load_model
from hearsay.store.outcomes import load_outcomes
from hearsay_shared.datasets.dataset import Dataset


def stream(
    settings: Settings,
    database: Database,
    read: Callable[[Progress], Dataset],
    speed: float | None = None,
) -> Summary:
    started = time.monotonic()
    # The runner opens first, so that a wrong setting shows before the long read.
    with Progress() as progress, open_runner(settings, database) as runner:
        dataset = read(progress)
        posts = sum(len(each.posts) for each in dataset.conversations)
        progress.step("Streaming posts", posts)
        on_remaining = partial(progress.remaining, "Scoring the last changes")
        replay(dataset, database, runner, speed, progress.advance, on_remaining)
        model_version = runner.model_version
    thread_ids = [each.thread_id for each in dataset.conversations]
    outcomes = database.run(load_outcomes, thread_ids)
    return Summary(
        posts=posts,
        threads=len(thread_ids),
        dead_letters=len(dataset.dead_letters),
        seconds=time.monotonic() - started,
        outcomes=outcomes,
        model=database.run(load_model, model_version) if outcomes else None,
    )
