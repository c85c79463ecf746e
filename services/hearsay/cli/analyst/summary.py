"""The running of a replay with a progress bar, and the summary that is printed after it."""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from rich.text import Text

from hearsay.cli.progress import Progress
from hearsay.display.terminal import counted, excerpt, open_console, plain_table, printable
from hearsay.feeds.replay import Replay
from hearsay.runners.factory import open_runner
from hearsay.runners.runner import Runner
from hearsay.settings import Settings
from hearsay.stages.names import AlertScope
from hearsay.store.database import Database
from hearsay.store.scores.models import load_model
from hearsay.store.scores.outcomes import Outcome, load_outcomes
from hearsay_shared.datasets.dataset import Dataset
from hearsay_shared.scores import ENGLISH, ModelInfo

TOP_ALERTS = 5


@dataclass(frozen=True)
class Summary:
    """What a finished replay sent, and how its threads were scored."""

    replay: Replay
    threads: int
    seconds: float
    outcomes: list[Outcome]
    """The scored threads, the likeliest rumor first."""
    model: ModelInfo | None
    """None if nothing was scored."""

    @property
    def alerts(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.alerted]

    @property
    def top(self) -> Outcome:
        return (self.alerts or self.outcomes)[0]


def run_replay(
    settings: Settings,
    database: Database,
    read: Callable[[Progress, Runner], Dataset],
    speed: float | None = None,
    notify: bool = False,
) -> Summary:
    """Stream the data set that `read` returns, and wait until its threads are scored."""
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
    model = database.run(load_model, model_version) if outcomes else None
    return Summary(replay, len(thread_ids), time.monotonic() - started, outcomes, model)


def print_summary(summary: Summary) -> None:
    console = open_console()
    for line in _totals(summary):
        console.print(line, soft_wrap=True)
    if summary.alerts:
        table = plain_table("rumor", "posts", "thread", "source", right=2)
        table.columns[2].no_wrap = True
        for alert in summary.alerts[:TOP_ALERTS]:
            table.add_row(
                Text(f"{alert.p_rumor:.0%}", "red"),
                f"{alert.post_count:,}",
                printable(alert.thread_id),
                excerpt(alert.source_text, 160),
            )
        console.print()
        console.print("Top alerts", style="bold")
        console.print(table)
    if summary.outcomes:
        thread_id = shlex.quote(printable(summary.top.thread_id))
        console.print(f"\nTo see why: hearsay explain {thread_id}", soft_wrap=True)


def _totals(summary: Summary) -> Iterator[str]:
    replay = summary.replay
    yield (
        f"Replayed {counted(replay.posts, 'post')} in {counted(summary.threads, 'thread')} "
        f"in {summary.seconds:.1f} s ({replay.posts / summary.seconds:,.0f} posts/s)."
    )
    if replay.reposts:
        yield f"Reposts and quotes, which count as reach: {replay.reposts:,}."
    if replay.deletions:
        yield f"Deletions applied: {len(replay.deletions):,}."
    if replay.dead_letters:
        yield (
            f"{counted(replay.dead_letters, 'broken record')} went to dead_letters: "
            "hearsay dead-letters"
        )
    if unscored := summary.threads - len(summary.outcomes):
        yield (
            f"Stored without a score, for lack of a source post: {counted(unscored, 'thread')}. "
            "A source is the post whose id is its thread's id."
        )
    if model := summary.model:
        above = sum(map(model.alerts_on, summary.outcomes))
        yield (
            f"Model {model.version} scored {counted(len(summary.outcomes), 'thread')}. "
            f"{len(summary.alerts):,} raised an alert, and {above:,} ended at or above "
            f"its threshold of {model.threshold:.0%}."
        )
        if claims := {each.claim_id for each in summary.alerts if each.claim_id}:
            yield f"The alerts make {counted(len(claims), 'claim')}: hearsay claims"
        if foreign := sum(each.language != ENGLISH for each in summary.outcomes):
            yield f"Not in English, and so without an alert: {counted(foreign, 'thread')}."
        yield from accuracy(summary.outcomes, model)


def accuracy(outcomes: list[Outcome], model: ModelInfo) -> Iterator[str]:
    """Describe the final scores' precision and recall on labeled threads new to the model."""
    labeled = [outcome for outcome in outcomes if outcome.is_rumor is not None]
    unseen_ids = model.training.unseen(outcome.thread_id for outcome in labeled)
    unseen = [outcome for outcome in labeled if outcome.thread_id in unseen_ids]
    if seen := len(labeled) - len(unseen):
        yield f"The model was trained on {seen:,} of these threads, so it is not judged on them."
    if not unseen:
        return
    flagged = list(filter(model.alerts_on, unseen))
    found = sum(bool(outcome.is_rumor) for outcome in flagged)
    rumors = sum(bool(outcome.is_rumor) for outcome in unseen)
    # With nothing but rumors, as in RumourEval, any model has a precision of 1.
    precision = f"precision {_share(found, len(flagged))}, " if rumors < len(unseen) else ""
    yield (
        f"On {counted(len(unseen), 'labeled thread')} that it never saw, by final score: "
        f"{precision}recall {_share(found, rumors)}."
    )
    if any(outcome.event in model.training.events for outcome in unseen):
        yield "Some of them are from events that it was trained on, which flatters both figures."


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part:,} of {whole:,})" if whole else "undefined (0 of 0)"
