"""The leg for what a source does, as the fine-tuned encoder reads it. Replies have no values."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from hearsay_model.encoder.readings import KINDS, SCORE, input_of
from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Matrix
from hearsay_shared.posts import Post
from hearsay_shared.scores import Feature, Tokens, Unit

FEATURES = (
    Feature("rumor", "reads as a rumor (log-odds)"),
    Feature("no_claim", "reads as making no claim", Unit.SHARE),
    Feature("established", "reads as an established report", Unit.SHARE),
    Feature("unconfirmed", "reads as an unconfirmed report", Unit.SHARE),
    Feature("dubious", "reads as a dubious claim", Unit.SHARE),
    Feature("refutation", "reads as a refutation", Unit.SHARE),
)


def measure(posts: Sequence[Post], models: TextModels) -> Matrix:
    rows = np.full((len(posts), len(FEATURES)), np.nan)
    sources = [index for index, post in enumerate(posts) if post.is_source]
    logits = models.encoder.read([input_of(posts[index].text) for index in sources]).logits
    if logits.size:
        rows[sources] = np.column_stack([logits[:, SCORE], softmax(logits[:, KINDS], axis=1)])
    return Matrix.of(rows)


LEG = Leg("reading", "what the source does", Tokens.FEATURES, measure, FEATURES)
