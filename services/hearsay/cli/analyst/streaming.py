"""What `replay` and `demo` share: a replay with progress, and the facts for its summary."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from hearsay.cli.analyst.summary import Summary
from hearsay.cli.progress import Progress
from hearsay.feeds.replay import Replay
from hearsay.runners.factory import open_runner
from hearsay.runners.runner import Runner
from hearsay.settings import Settings
from hearsay.stages.names import AlertScope
from hearsay.store.database import Database
from hearsay.store.scores.models import load_model
from hearsay.store.scores.outcomes import load_outcomes
from hearsay_shared.datasets.dataset import Dataset


def stream(
    settings: Settings,
    database: Database,
    read: Callable[[Progress, Runner], Dataset],
    speed: float | None = None,
    notify: bool = False,
) -> Summary:
    started = time.monotonic()
    scope = AlertScope.REPLAYS if notify else AlertScope.QUIET
    # The runner opens first, so that a wrong setting shows before the long read.
    with Progress() as progress, open_runner(settings, database, scope) as runner:
        with closing(Replay.prepare(read(progress, runner), database, speed, notify)) as replay:
            progress.step("Streaming posts", replay.posts)
            on_remaining = partial(progress.remaining, "Scoring the last changes")
            thread_ids = replay.run(database, runner, progress.advance, on_remaining)
        model_version = runner.model_version
    outcomes = database.run(load_outcomes, thread_ids)
    return Summary(
        posts=replay.posts,
        threads=len(thread_ids),
        reposts=replay.reposts,
        deletions=len(replay.deletions),
        dead_letters=replay.dead_letters,
        seconds=time.monotonic() - started,
        outcomes=outcomes,
        model=database.run(load_model, model_version) if outcomes else None,
    )
