"""The leg for who wrote a post: 7 facts from the author's profile, any of which can be missing."""

from collections.abc import Sequence
from datetime import timedelta

from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Matrix
from hearsay_shared.posts import Post
from hearsay_shared.scores import Feature, Tokens, Unit

FEATURES = (
    Feature("followers", "author's followers", Unit.COUNT),
    Feature("friends", "accounts the author follows", Unit.COUNT),
    Feature("favorites", "posts the author has liked", Unit.COUNT),
    Feature("account_age", "account's age at posting", Unit.DAYS),
    Feature("verified", "verified account", Unit.FLAG),
    Feature("has_location", "profile gives a location", Unit.FLAG),
    Feature("follows_anyone", "author follows anyone", Unit.FLAG),
)


def _row(post: Post) -> list[float | None]:
    author = post.author
    age = None
    if author.created_at is not None:
        age = max((post.posted_at - author.created_at) / timedelta(days=1), 0)
    return [
        author.followers,
        author.friends,
        author.favorites,
        age,
        author.verified,
        author.has_location,
        None if author.friends is None else author.friends > 0,
    ]


def measure(posts: Sequence[Post], _models: TextModels) -> Matrix:
    return Matrix.of([_row(post) for post in posts])


LEG = Leg("user", "who posts them", Tokens.FEATURES, measure, FEATURES, can_be_missing=True)
