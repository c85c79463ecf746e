"""Stream a data set through a runner."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import msgspec
from more_itertools import chunked

from hearsay.records import (
    ChangeRecord,
    Origin,
    PostRecord,
    RepostRecord,
    encode,
    record_of,
    size_of,
)
from hearsay.runners.runner import Runner
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import in_batches, save_dead_letters
from hearsay.store.posts.labels import save_labels
from hearsay.store.posts.links import load_homes
from hearsay.store.posts.posts import load_copies
from hearsay.store.scores.due import replaying
from hearsay_shared.changes import AccountStatus, Change, Deletion, contradicts
from hearsay_shared.datasets.dataset import Dataset
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from hearsay_shared.resources.batches import MAX_BATCH_SIZE, bounded
from hearsay_shared.resources.spool import Spool

Timed = PostRecord | RepostRecord

BATCH_SIZE = 5_000
_LONGEST_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Replay:
    """Its messages wait on disk, so the data set can be let go before the model is loaded."""

    speed: float | None
    """A multiple of the original pace, or None for as fast as the stages go."""
    deletions: list[Deletion]
    accounts: list[AccountStatus]
    messages: Spool[bytes]
    threads: dict[str, str | None]
    """With a post of each one whose replies can turn out to belong to another."""
    posts: int
    reposts: int
    dead_letters: int

    @classmethod
    def prepare(
        cls, dataset: Dataset, database: Database, speed: float | None, notify: bool
    ) -> "Replay":
        """Labels go straight to their table, so no stage ever holds one."""
        posts = [post for each in dataset.conversations for post in each.posts]
        own = [post for post in posts if post.id in dataset.own_ids]
        for batch in bounded(own, lambda post: post.size, BATCH_SIZE):
            database.run(_require_unique_ids, batch)
        labels = {each.thread_id: each.label for each in dataset.conversations if each.label}
        for some in chunked(labels.items(), BATCH_SIZE):
            database.run(save_labels, dict(some), dataset.name)
        for letters in in_batches(dataset.dead_letters):
            database.run(save_dead_letters, letters, dataset.name)

        timed: list[Timed] = [RepostRecord(repost=each) for each in dataset.reposts]
        threads = {}
        for each in dataset.conversations:
            origin = Origin(each.origin or dataset.name, each.event, may_notify=notify)
            bulk, last = speed is None, next(reversed(each.posts), None)
            timed += (
                PostRecord(post=post, origin=origin, bulk=bulk, last=bulk and post is last)
                for post in each.posts
            )
            threads[each.thread_id] = last.id if last and each.posts[0].loose else None
        messages = Spool[bytes](len)
        for message in sorted(timed, key=_order):
            messages.append(encode(message))
        counts = len(posts), len(dataset.reposts), len(dataset.dead_letters)
        return cls(speed, dataset.deletions, dataset.accounts, messages, threads, *counts)

    def run(
        self,
        database: Database,
        runner: Runner,
        on_sent: Callable[[int], None],
        on_remaining: Callable[[int], None],
    ) -> list[str]:
        """Send the posts in posting order, and give their threads once those are scored."""
        untimed = chain[Change](self.deletions, self.accounts)
        first = chunked((record_of(each, Origin("")) for each in untimed), BATCH_SIZE)
        timed = map(msgspec.json.Decoder(Timed).decode, self.messages)
        with replaying(database):
            for batch in chain[Sequence[ChangeRecord]](first, paced(timed, self.speed)):
                runner.send(batch)
                on_sent(sum(isinstance(message, PostRecord) for message in batch))
            runner.finish(self.threads, on_remaining)
        homes = database.run(load_homes, list(filter(None, self.threads.values())))
        return list({homes.get(post or "", key): None for key, post in self.threads.items()})

    def close(self) -> None:
        self.messages.close()


def _require_unique_ids(connection: Connection, posts: Sequence[Post]) -> None:
    """Two files that both count from 1 would be mixed into each other's threads."""
    by_id = {post.id: post for post in posts}
    for stored, origin in load_copies(connection, by_id):
        if contradicts(by_id[stored.id], stored):
            raise HearsayError(
                f"the id {stored.id} is already that of a post with another text, from {origin}. "
                "Give each post an id of its own, or an edit an edited_at, or use another database"
            )


def _order(message: Timed) -> tuple[datetime, str]:
    change = message.post if isinstance(message, PostRecord) else message.repost
    return change.posted_at, change.id


def paced(
    messages: Iterable[Timed],
    speed: float | None,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[list[Timed]]:
    """Yield each message when its time has come, and empty batches during a long wait."""
    started, first, size = clock(), None, 0
    batch: list[Timed] = []
    for message in messages:
        first = first or _order(message)[0]
        due = started + (_order(message)[0] - first).total_seconds() / speed if speed else started
        while len(batch) == BATCH_SIZE or size > MAX_BATCH_SIZE or due > clock():
            yield batch
            batch, size = [], 0
            if (wait := due - clock()) > 0:
                sleep(min(wait, _LONGEST_WAIT_SECONDS))
        batch.append(message)
        size += size_of(message)
    if batch:
        yield batch
