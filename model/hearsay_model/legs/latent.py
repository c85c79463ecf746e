"""What each post says, as the encoder's vector."""

from collections.abc import Sequence

import numpy as np

from hearsay_model.encoder.readings import input_of
from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Matrix
from hearsay_shared.posts import Post
from hearsay_shared.scores import Tokens


def measure(posts: Sequence[Post], tools: TextModels) -> Matrix:
    texts = [input_of(post.text) for post in posts]
    # Half precision halves caches and messages, which these vectors dominate.
    vectors = tools.encoder.encode(texts, [post.is_source for post in posts]).astype(np.float16)
    return Matrix(vectors, np.zeros(vectors.shape, dtype=np.bool_))


LEG = Leg("latent", "what the posts say", Tokens.POSTS, measure)
