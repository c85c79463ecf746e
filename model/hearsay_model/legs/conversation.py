"""The leg for how others react: each reply's stance, its timing and its place in the tree.

The source has none of these values. Nor does the leg count replies, which would stand for reach.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

import numpy as np

from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Matrix
from hearsay_shared.labels import Stance
from hearsay_shared.posts import Post
from hearsay_shared.scores import Feature, Tokens, Unit
from hearsay_shared.threads import Window

_STANCE = (
    Feature("support", "replies that support it (predicted)", Unit.SHARE),
    Feature("deny", "replies that deny it (predicted)", Unit.SHARE),
    Feature("query", "replies that question it (predicted)", Unit.SHARE),
    Feature("comment", "replies that only comment (predicted)", Unit.SHARE),
)
_PLACE = (
    Feature("delay", "time from the source to a reply", Unit.MINUTES),
    Feature("gap", "time between posts", Unit.MINUTES),
    Feature("direct", "replies to the source itself", Unit.FLAG),
    Feature("depth", "depth of replies in the tree", Unit.COUNT),
    Feature("answers", "answers that a reply gets", Unit.COUNT),
    Feature("by_source_author", "replies by the source's author", Unit.FLAG),
)
_MINUTE = timedelta(minutes=1)


def measure(posts: Sequence[Post], models: TextModels) -> Matrix:
    stances = np.full((len(posts), len(Stance)), np.nan)
    replies = [index for index, post in enumerate(posts) if not post.is_source]
    if models.stance and replies:
        stances[replies] = models.stance.predict([posts[index].text for index in replies])
    return Matrix.of(stances)


def relate(window: Window) -> Matrix:
    source = window[0]
    answers = Counter(reply.parent_id for reply in window[1:] if reply.parent_id != reply.id)
    depths = {source.id: 0}
    rows: list[list[float | None]] = [[None] * len(_PLACE)]
    for previous, reply in pairwise(window):
        # A parent that the window has not shown yet is some reply, so it lies at least 1 deep.
        depths[reply.id] = depths.get(reply.parent_id or source.id, 1) + 1
        author = reply.author.id or reply.author.handle
        rows.append(
            [
                max((reply.posted_at - source.posted_at) / _MINUTE, 0),
                max((reply.posted_at - previous.posted_at) / _MINUTE, 0),
                reply.parent_id == source.id if reply.parent_id else None,
                depths[reply.id] if reply.parent_id else None,
                answers[reply.id],
                author in (source.author.id, source.author.handle) if author else None,
            ]
        )
    return Matrix.of(rows)


LEG = Leg(
    "conversation",
    "how others react",
    Tokens.FEATURES,
    measure,
    (*_STANCE, *_PLACE),
    relate=relate,
    uses_stance=True,
)
