"""The results of an evaluation. `report.json` is a `Report`."""

import statistics
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from hearsay_model.bundle import EncoderSettings, NetworkSettings, Recipe
from hearsay_shared.labels import Veracity

Measures = dict[str, float | None]
"""Figures by name. An undefined one, such as the AUC of a single class, is None."""


class Estimate(Struct, frozen=True):
    """A measure over several runs, each with its own seed."""

    mean: float
    sd: float | None
    """The sample standard deviation, or None for one run."""
    runs: list[float]


Summary = dict[str, Estimate | None]


def summarize(runs: Sequence[Measures]) -> Summary:
    """Return each measure's estimate, or None if any run leaves the measure undefined."""
    summary: Summary = dict.fromkeys(runs[0])
    for name in summary:
        values = [value for run in runs if (value := run[name]) is not None]
        if len(values) == len(runs):
            sd = statistics.stdev(values) if len(values) > 1 else None
            summary[name] = Estimate(statistics.fmean(values), sd, values)
    return summary


class Performance(Struct, frozen=True):
    """A model's measures, over all threads and for each event."""

    pooled: Summary
    events: dict[str, Summary]


class Influence(Struct, frozen=True):
    """The paper's influence scores: how often each leg or feature had the most attention."""

    between_legs: dict[str, dict[str, float]]
    """Shares by decision (right, or the class that was missed), then by leg."""
    within_legs: dict[str, dict[str, dict[str, float]]]
    """Shares by leg, then by decision (right or wrong), then by feature or kind of post."""


class CaseStudy(Struct, frozen=True):
    """The attention in one thread that the network got right."""

    thread_id: str
    veracity: Veracity
    legs: dict[str, float]
    features: dict[str, dict[str, float]]


class PaperTable(Struct, frozen=True):
    """Our figures for one of the paper's tables. `threads` counts those under test."""

    threads: int
    posts_read: int
    models: dict[str, Performance]
    published: dict[str, Measures]
    influence: Influence
    case: CaseStudy | None


class Paper(Struct):
    """The reproduction of the paper's tables. `rumoureval` uses the official test set."""

    encoder: EncoderSettings
    network: NetworkSettings
    recipe: Recipe
    random_folds: PaperTable | None = None
    unseen_events: PaperTable | None = None
    rumoureval: PaperTable | None = None
    rumoureval_random_folds: PaperTable | None = None


class CrossValidation(Struct, frozen=True):
    """The results of Hearsay's own configuration, trained afresh for each fold."""

    folds: Literal["events", "threads"]
    threads: int
    rumors: int
    legs: list[str]
    stance_replies: int
    """The fewest labeled replies that any fold learned from."""
    invented_posts: int
    detection: dict[str, Performance]
    veracity: dict[str, Performance]
    stated_veracity: Summary = field(name="verdicts")
    removal: dict[str, Summary]
    reliability: list[tuple[float, float, int]]
    """For each tenth of the probability: its mean, the share of rumors, and the scores in it."""


class Difference(Struct, frozen=True):
    """The difference in one measure between two bundles, with its 95% bootstrap interval."""

    value: float
    low: float
    high: float


class Comparison(Struct, frozen=True):
    """The results of trained bundles on the same labeled threads."""

    threads: int
    rumors: int
    trained_on: int
    """How many threads were left out because a bundle had seen them."""
    seen_events: list[str]
    detection: dict[str, Performance]
    veracity: dict[str, Performance]
    differences: dict[str, dict[str, Difference]]
    """Each later bundle less the first, by measure."""


class BundleChecks(Struct, frozen=True):
    """The results of one bundle at its own threshold, on data that it never learned."""

    held_out: Literal["events", "threads"]
    held_out_auc: float | None
    """The AUC that the bundle's own training found on its held-out folds."""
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
    """Everything that one evaluation found."""

    data: str
    seeds: list[int]
    seconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unseen: CrossValidation | None = None
    paper: Paper | None = None
    comparison: Comparison | None = None
    checks: dict[str, BundleChecks] = field(default_factory=dict)
