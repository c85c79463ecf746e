"""What a replay prints at its end."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text

from hearsay.display.terminal import counted, excerpt, open_console, plain_table, printable
from hearsay.store.scores.outcomes import Outcome
from hearsay_shared.scores import ENGLISH, ModelInfo

TOP_ALERTS = 5


@dataclass(frozen=True)
class Summary:
    posts: int
    threads: int
    reposts: int
    deletions: int
    dead_letters: int
    seconds: float
    outcomes: list[Outcome]
    """The scored threads, the likeliest rumor first."""
    model: ModelInfo | None
    """None if nothing was scored."""

    @property
    def alerts(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.alerted]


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
        thread_id = shlex.quote(printable((summary.alerts or summary.outcomes)[0].thread_id))
        console.print(f"\nTo see why: hearsay explain {thread_id}", soft_wrap=True)


def _totals(summary: Summary) -> Iterator[str]:
    yield (
        f"Replayed {counted(summary.posts, 'post')} in {counted(summary.threads, 'thread')} "
        f"in {summary.seconds:.1f} s ({summary.posts / summary.seconds:,.0f} posts/s)."
    )
    if summary.reposts:
        yield f"Reposts and quotes, which count as reach: {summary.reposts:,}."
    if summary.deletions:
        yield f"Deletions applied: {summary.deletions:,}."
    if summary.dead_letters:
        yield (
            f"{counted(summary.dead_letters, 'broken record')} went to dead_letters: "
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
    """Precision and recall of the final scores, on labeled threads that the model never saw."""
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
