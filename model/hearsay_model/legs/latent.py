"""The leg for what a post says: the encoder's vector."""

from collections.abc import Sequence

import numpy as np

from hearsay_model.encoder.readings import input_of
from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Matrix
from hearsay_shared.posts import Post
from hearsay_shared.scores import Tokens


def measure(posts: Sequence[Post], models: TextModels) -> Matrix:
    texts = [input_of(post.text) for post in posts]
    vectors = models.encoder.encode(texts, [post.is_source for post in posts])
    return Matrix.of(vectors, np.float16)  # These vectors dominate the size of caches and records.


LEG = Leg("latent", "what the posts say", Tokens.POSTS, measure)
