"""What an evaluation finds. `report.json` is a `Report`."""

import statistics
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from hearsay_model.bundle import EncoderSettings, NetworkSettings, Recipe
from hearsay_shared.labels import Veracity

Measures = dict[str, float | None]
"""By name. None where the threads leave a measure undefined, as an AUC is with one class."""


class Spread(Struct, frozen=True):
    mean: float
    sd: float | None
    """The sample standard deviation, or None for one run."""
    runs: list[float]


Summary = dict[str, Spread | None]


def summarize(runs: Sequence[Measures]) -> Summary:
    """A measure that any run leaves undefined has no mean."""
    summary: Summary = dict.fromkeys(runs[0])
    for name in summary:
        values = [value for run in runs if (value := run[name]) is not None]
        if len(values) == len(runs):
            sd = statistics.stdev(values) if len(values) > 1 else None
            summary[name] = Spread(statistics.fmean(values), sd, values)
    return summary


class Judged(Struct, frozen=True):
    pooled: Summary
    events: dict[str, Summary]


class Influence(Struct, frozen=True):
    """The paper's influence scores: how often each leg or feature had the most attention."""

    between_legs: dict[str, dict[str, float]]
    """By decision (right, or the class that was missed), then by leg."""
    within_legs: dict[str, dict[str, dict[str, float]]]
    """By leg, then by decision (right or wrong), then by feature or kind of post."""


class Case(Struct, frozen=True):
    """The attention in one thread that the network got right."""

    thread_id: str
    veracity: Veracity
    legs: dict[str, float]
    features: dict[str, dict[str, float]]


class PaperTable(Struct, frozen=True):
    threads: int
    """Under test."""
    posts_read: int
    models: dict[str, Judged]
    published: dict[str, Measures]
    influence: Influence
    case: Case | None


class Paper(Struct, frozen=True):
    encoder: EncoderSettings
    network: NetworkSettings
    recipe: Recipe
    random_folds: PaperTable | None
    unseen_events: PaperTable | None
    rumoureval: PaperTable | None
    """On its official test set."""
    rumoureval_random_folds: PaperTable | None


class Unseen(Struct, frozen=True):
    """Our own configuration, trained afresh for each fold."""

    folds: Literal["events", "threads"]
    threads: int
    rumors: int
    legs: list[str]
    stance_replies: int
    """The fewest that any fold learned from."""
    invented_posts: int
    detection: dict[str, Judged]
    veracity: dict[str, Judged]
    verdicts: Summary
    removal: dict[str, Summary]
    reliability: list[tuple[float, float, int]]
    """For each tenth of the probability: its mean, the share of rumors, and the scores in it."""


class Difference(Struct, frozen=True):
    value: float
    low: float
    high: float
    """The ends of a 95% interval, from resampling the threads."""


class Comparison(Struct, frozen=True):
    threads: int
    rumors: int
    trained_on: int
    """Threads that were left out, since a bundle had seen them."""
    seen_events: list[str]
    detection: dict[str, Judged]
    veracity: dict[str, Judged]
    differences: dict[str, dict[str, Difference]]
    """Each later bundle less the first, by measure."""


class Checks(Struct, frozen=True):
    """One bundle at its own threshold, on data that it never learned."""

    held_out: Literal["events", "threads"]
    held_out_auc: float | None
    """What the bundle's own training found on its held-out folds."""
    files: dict[str, Measures]
    kinds: Measures
    """The number of sources, the macro-F1, and each kind's F1. It is empty if none had a kind."""
    denials: dict[str, Measures]
    stories: Measures
    """The share of the invented test stories that alert, by the way in which they are put."""
    quotes: Measures
    batch_difference: float
    """The most that a score moved between a full batch and a batch of one."""


class Report(Struct):
    data: str
    seeds: list[int]
    seconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unseen: Unseen | None = None
    paper: Paper | None = None
    comparison: Comparison | None = None
    checks: dict[str, Checks] = field(default_factory=dict)
