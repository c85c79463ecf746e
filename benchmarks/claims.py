"""Judge the grouping of rumors into claims against PHEME's `category` labels.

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

from hearsay_model.bundle import Bundle
from hearsay_model.claims import Gist, Member, Thresholds, find_claim, meaning_of
from hearsay_model.featurizer import Featurizer
from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.posts import posting_order

Rumors = list[tuple[Gist, str]]
"""Each with its category."""

GROUP_PRECISION = 0.7
"""Pooled, and with a margin over the 0.65 that a new event should get."""
STRICT_PRECISION = 0.9
"""In each event, since a wrong verdict is costly and events differ."""


def read_events(path: Path) -> tuple[dict[str, Rumors], dict[str, Rumors]]:
    """With the sources' vectors, and without."""
    threads = [each for each in read_dataset([path]).conversations if each.claim]
    sources = {next(post for post in each.posts if post.is_source): each for each in threads}
    posts, bundle = sorted(sources, key=posting_order), Bundle.load()
    features = Featurizer.for_bundle(bundle).featurize([(post,) for post in posts])
    both: tuple[dict[str, Rumors], dict[str, Rumors]] = defaultdict(list), defaultdict(list)
    for post, each in zip(posts, features, strict=True):
        thread = sources[post]
        for events, meaning in zip(both, (meaning_of(each, bundle.settings), None), strict=True):
            gist = Gist.of(post.text, post.posted_at, meaning)
            events[str(thread.event)].append((gist, str(thread.claim)))
    return both


def b_cubed(rumors: Rumors, threshold: float) -> np.ndarray:
    """Each rumor's precision and recall."""
    members: list[Member] = []
    thresholds = Thresholds(threshold, threshold, strict=2)
    for number, (gist, _) in enumerate(rumors):
        match = find_claim(gist, members, thresholds)
        members.append(Member(gist, match.claim_id if match else number))
    claims, labels = np.array([each.claim_id for each in members]), np.array([c for _, c in rumors])
    together, alike = claims[:, None] == claims, labels[:, None] == labels
    right = (together & alike).sum(1)
    return np.stack([right / together.sum(1), right / alike.sum(1)], axis=1)


def inheritances(rumors: Rumors, threshold: float) -> np.ndarray:
    """As if a person had judged every earlier rumor: whether each inherits rightly, and at all."""
    members = [Member(gist, number, judged=True) for number, (gist, _) in enumerate(rumors)]
    thresholds = Thresholds(2, 2, threshold)
    matches = [
        (find_claim(gist, members[:number], thresholds), label)
        for number, (gist, label) in enumerate(rumors)
    ]
    return np.array([(bool(m and rumors[m.claim_id][1] == label), bool(m)) for m, label in matches])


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
    by_meaning, by_words = read_events(parser.parse_args().path)
    strict = np.arange(0.7, 0.99, 0.05).round(3).tolist()
    for name, events, steps in (
        ("with vectors", by_meaning, np.arange(0.88, 0.93, 0.005)),
        ("by words alone", by_words, np.arange(0.25, 0.5, 0.025)),
    ):
        loose = steps.round(3).tolist()
        judge(f"Grouping {name}", events, b_cubed, group_figures, loose, GROUP_PRECISION)
        title = f"Strict match {name}"
        judge(title, events, inheritances, strict_figures, strict, STRICT_PRECISION, True)


if __name__ == "__main__":
    main()
