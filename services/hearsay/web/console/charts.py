"""The bars, the chart and the reply tree of a thread's page. Lengths are percentages."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hearsay.store.scores.history import Step
from hearsay_shared.posts import Post, posting_order

DEEPEST_INDENT = 5
_LEAST_SCALE = 0.06  # This keeps a thread in which nothing mattered from looking dramatic.
_SHADES = 3
_MOST_LABELS = 6


class Bar(NamedTuple):
    """The bar that shows one effect."""

    x: float
    width: float


class Point(NamedTuple):
    """One score in the chart of a thread's history."""

    x: float
    y: float
    step: Step
    labeled: bool


def scale_of(effects: Iterable[float]) -> float:
    return max([_LEAST_SCALE, *map(abs, effects)])


def bar(effect: float, scale: float) -> Bar:
    """Return a bar that starts in the middle, and runs to the right for rumor."""
    width = max(50 * abs(effect) / scale, 0.3)
    return Bar(round(50 if effect >= 0 else 50 - width, 2), round(width, 2))


def shade(effect: float | None, scale: float) -> str:
    """Return a CSS class from `down-3` to `up-3`, or none for a slight effect."""
    level = min(round(_SHADES * abs(effect or 0) / scale), _SHADES)
    return f"{'up' if (effect or 0) > 0 else 'down'}-{level}" if level else ""


def height(p_rumor: float) -> float:
    return round(6 + 76 * (1 - p_rumor), 2)


def points(steps: Sequence[Step]) -> list[Point]:
    """Space the scores evenly, since the gaps between them grow with the thread."""
    last, every = len(steps) - 1, math.ceil(len(steps) / _MOST_LABELS)
    return [
        Point(
            x=round(16 + 78 * at / last, 2) if last else 55,
            y=height(step.p_rumor),
            step=step,
            labeled=(last - at) % every == 0,
        )
        for at, step in enumerate(steps)
    ]


def reply_tree(source: Post, posts: Iterable[Post]) -> list[tuple[Post, int]]:
    """List each reply below its parent, with its depth. A reply with no parent starts a branch."""
    replies = {post.id: post for post in sorted(posts, key=posting_order) if post.id != source.id}
    answers: defaultdict[str | None, list[Post]] = defaultdict(list)
    for post in replies.values():
        answers[post.parent_id if post.parent_id in replies else None].append(post)
    rows: dict[str, tuple[Post, int]] = {}
    for root in (*answers[None], *replies.values()):  # The rest answer each other in a circle.
        waiting = [(root, 1)]
        while waiting:
            post, depth = waiting.pop()
            if post.id not in rows:
                rows[post.id] = post, min(depth, DEEPEST_INDENT)
                waiting += [(answer, depth + 1) for answer in reversed(answers[post.id])]
    return list(rows.values())
