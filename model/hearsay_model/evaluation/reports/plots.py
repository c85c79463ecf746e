"""The paper's figures 3 to 6, and a reliability diagram."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hearsay_model.evaluation.results import Influence

_MOST_FEATURES = 12
_CASE_FEATURES = 20


def plot_influence(influence: Influence, file: Path) -> None:
    """Plot the scores between the legs, and those within each leg that has features."""
    panels = {"Between legs": influence.between_legs} | {
        f"Within the {leg} leg": shares
        for leg, shares in influence.within_legs.items()
        if leg != "latent"
    }
    figure = Figure(figsize=(4.5 * len(panels), 4.5), layout="constrained")
    for axes, (title, series) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        _bars(axes, series, _MOST_FEATURES)
        axes.set(title=title, xlabel="influence score")
        axes.legend(title="decision", frameon=False)
    figure.savefig(file)


def plot_case(attention: Mapping[str, float], title: str, file: Path) -> None:
    height = 1.2 + min(len(attention), _CASE_FEATURES) / 4
    figure = Figure(figsize=(6, height), layout="constrained")
    axes = figure.subplots()
    _bars(axes, {"attention": attention}, _CASE_FEATURES)
    axes.set(title=title, xlabel="attention")
    figure.savefig(file)


def plot_reliability(bins: Sequence[tuple[float, float, int]], file: Path) -> None:
    probabilities, shares, _ = zip(*bins, strict=True)
    figure = Figure(figsize=(4.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="gray", linestyle="--", label="perfect calibration")
    axes.plot(probabilities, shares, marker="o", label="Hearsay")
    axes.set(xlabel="probability given", ylabel="share that were rumors", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False)
    figure.savefig(file)


def _bars(axes: Axes, series: Mapping[str, Mapping[str, float]], most: int) -> None:
    """Draw grouped bars for the names with the highest totals, from the top down."""
    names = next(iter(series.values()))
    top = sorted(names, key=lambda name: -sum(each[name] for each in series.values()))[:most]
    height = 0.8 / len(series)
    for index, (label, values) in enumerate(series.items()):
        places = np.arange(len(top)) + (index + 0.5) * height - 0.4
        axes.barh(places, [values[name] for name in top], height, label=label)
    axes.set_yticks(range(len(top)), top, parse_math=False)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
