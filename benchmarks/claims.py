"""A benchmark of the grouping of rumors into claims, against PHEME's `category` labels.

    python benchmarks/claims.py PATH

Each event is judged with thresholds that were chosen on the other events. Rumors arrive in posting
order, as they do in service.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from hearsay_model.matching.index import ClaimIndex, Thresholds, Wording
from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.posts import posting_order

Rumors = list[tuple[Wording, str]]
"""Rumors' sources, each with its category."""

GROUP_PRECISION = 0.7
"""The pooled precision to reach, with a margin over the 0.65 that a new event should get."""
STRICT_PRECISION = 0.9
"""The precision to reach in each event, since a wrong verdict is costly and events differ."""


def read_events(path: Path) -> dict[str, Rumors]:
    threads = [each for each in read_dataset([path]).conversations if each.claim]
    sources = {next(post for post in each.posts if post.is_source): each for each in threads}
    events = defaultdict(list)
    for post in sorted(sources, key=posting_order):
        thread = sources[post]
        events[str(thread.event)].append((Wording.of(post.text, post.posted_at), str(thread.claim)))
    return events


def b_cubed(rumors: Rumors, threshold: float) -> np.ndarray:
    """Return each rumor's precision and recall."""
    thresholds = Thresholds(threshold, strict=2)
    index, claim_ids = ClaimIndex([wording for wording, _ in rumors], thresholds), []
    for number in range(len(rumors)):
        match = index.find_claim(number)
        claim_ids.append(match.claim_id if match else number)
        index.settle(number, claim_ids[-1], judged=False, inherited=False)
    claims, labels = np.array(claim_ids), np.array([label for _, label in rumors])
    together, alike = claims[:, None] == claims, labels[:, None] == labels
    right = (together & alike).sum(1)
    return np.stack([right / together.sum(1), right / alike.sum(1)], axis=1)


def inheritances(rumors: Rumors, threshold: float) -> np.ndarray:
    """Return whether each rumor inherits rightly, and at all, if every earlier one is judged."""
    index, rows = ClaimIndex([wording for wording, _ in rumors], Thresholds(2, threshold)), []
    for number, (_, label) in enumerate(rumors):
        match = index.find_claim(number)
        rows.append((bool(match and rumors[match.claim_id][1] == label), bool(match)))
        index.settle(number, number, judged=True, inherited=False)
    return np.array(rows)


def group_figures(rows: np.ndarray) -> dict[str, float]:
    precision, recall = rows.mean(0)
    f1 = 2 * precision * recall / (precision + recall)
    return {"precision": precision, "recall": recall, "F1": f1}


def strict_figures(rows: np.ndarray) -> dict[str, float]:
    right, matched = rows.sum(0)
    return {"precision": right / max(matched, 1), "share": matched / len(rows), "matches": matched}


def judge(
    title: str,
    events: dict[str, Rumors],
    measure: Callable[[Rumors, float], np.ndarray],
    figures: Callable[[np.ndarray], dict[str, float]],
    candidates: Sequence[float],
    precision: float,
    in_each_event: bool = False,
) -> None:
    """Of the thresholds that reach the precision, choose the one with the best last figure."""
    rows = cache(lambda event, threshold: measure(events[event], threshold))

    def choose(names: Sequence[str]) -> float:
        def merit(threshold: float) -> tuple[float, float]:
            parts = [rows(name, threshold) for name in names]
            found = figures(np.concatenate(parts))
            worst = min(figures(part)["precision"] for part in parts)
            reached = worst if in_each_event else found["precision"]
            return min(reached, precision), list(found.values())[-1]

        return max(candidates, key=merit)

    def show(name: str, found: np.ndarray) -> None:
        print(
            f"  {name}:", ", ".join(f"{key} {value:.3g}" for key, value in figures(found).items())
        )

    print(f"{title} (on all events, the threshold is {choose(list(events)):g})")
    chosen = {event: choose([other for other in events if other != event]) for event in events}
    for event, threshold in chosen.items():
        show(f"{event} at {threshold:g}", rows(event, threshold))
    show("pooled", np.concatenate([rows(*each) for each in chosen.items()]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    events = read_events(parser.parse_args().path)
    loose = np.arange(0.14, 0.26, 0.005).round(3).tolist()
    judge("Grouping", events, b_cubed, group_figures, loose, GROUP_PRECISION)
    strict = np.arange(0.7, 0.99, 0.05).round(3).tolist()
    judge("Strict match", events, inheritances, strict_figures, strict, STRICT_PRECISION, True)


if __name__ == "__main__":
    main()
