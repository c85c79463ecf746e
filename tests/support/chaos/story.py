"""An endless stream of invented changes, from a seed, in an unkind order."""

import itertools
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from hearsay_model.training.invented import read_invented
from hearsay_shared.changes import Change, Deletion, Repost
from hearsay_shared.posts import Author, Post

_START = datetime(2026, 3, 12, tzinfo=UTC)
_SHUFFLED_OVER = 60
_REPLIES = ("Is this true?", "That is wrong", "So sad", "Source, please", "I was there", "")


def changes(seed: int) -> Iterator[Change]:
    """Each is held back a while, so replies overtake their source. A tenth come twice."""
    chance, held = random.Random(seed), []
    for change in in_order(chance):
        held += [change] * (2 if chance.random() < 0.1 else 1)
        while len(held) > _SHUFFLED_OVER:
            yield held.pop(chance.randrange(len(held)))


def in_order(chance: random.Random) -> Iterator[Change]:
    """Yield the changes as they happened, with no repeat."""
    texts = [each.posts[0].text for each in read_invented()]
    threads: list[list[Post]] = []
    for number in itertools.count():
        name, at, roll = f"p{number}", _START + timedelta(seconds=number), chance.random()
        author = Author(f"a{number % 500}", followers=number % 500)
        if roll < 0.1 or not threads:
            threads.append([source := Post(name, name, chance.choice(texts), at, author=author)])
            yield source
            continue
        # Mostly a recent thread, but also one that no worker has had in its cache for long.
        thread = chance.choice(threads[-5:] if chance.random() < 0.8 else threads)
        other = chance.choice(thread)
        if roll < 0.12:
            yield Deletion(post_id=other.id)
        elif roll < 0.14:
            yield replace(other, text=chance.choice(texts), edited_at=at)
        elif roll < 0.25:
            yield Repost(name, thread[0].id, at, author.id)
        else:
            loose = roll < 0.4
            thread_id = other.id if loose else thread[0].id
            text = chance.choice(_REPLIES)
            thread.append(reply := Post(name, thread_id, text, at, other.id, author, loose=loose))
            yield reply
