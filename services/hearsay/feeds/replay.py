"""The feed that replays a data set through a runner."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import msgspec
from more_itertools import chunked, peekable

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
from hearsay.store.posts.links import load_thread_ids
from hearsay.store.posts.posts import load_posts_with_origins
from hearsay.store.scores.due import replaying
from hearsay_shared.changes import AccountStatus, Change, Deletion, contradicts
from hearsay_shared.datasets.dataset import Dataset
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import EARLIEST, Post
from hearsay_shared.resources.batches import bounded
from hearsay_shared.resources.spool import Spool

TimedRecord = PostRecord | RepostRecord

BATCH_SIZE = 5_000
_LONGEST_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Replay:
    """A data set ready to send. It waits on disk, so its memory is free before the model loads."""

    speed: float | None
    """A multiple of the original pace, or None for as fast as the stages go."""
    deletions: list[Deletion]
    accounts: list[AccountStatus]
    records: Spool[bytes]
    threads: dict[str, str | None]
    """Each thread's id. A thread of loose replies maps to a post, by which to find it if merged."""
    posts: int
    reposts: int
    dead_letters: int

    @classmethod
    def prepare(
        cls, dataset: Dataset, database: Database, speed: float | None, notify: bool
    ) -> "Replay":
        """Store the labels and dead letters, and sort the rest. No stage ever sees a label."""
        posts = [post for each in dataset.conversations for post in each.posts]
        own = [post for post in posts if post.id in dataset.own_ids]
        for batch in bounded(own, lambda post: post.size, BATCH_SIZE):
            database.run(_require_unique_ids, batch)
        labels = {each.thread_id: each.label for each in dataset.conversations if each.label}
        for some in chunked(labels.items(), BATCH_SIZE):
            database.run(save_labels, dict(some), dataset.name)
        for letters in in_batches(dataset.dead_letters):
            database.run(save_dead_letters, letters, dataset.name)

        timed: list[TimedRecord] = [RepostRecord(repost=each) for each in dataset.reposts]
        threads = {}
        for each in dataset.conversations:
            origin = Origin(each.origin or dataset.name, each.event, may_notify=notify)
            bulk, last = speed is None, next(reversed(each.posts), None)
            timed += (
                PostRecord(post=post, origin=origin, bulk=bulk, last=bulk and post is last)
                for post in each.posts
            )
            threads[each.thread_id] = last.id if last and each.posts[0].loose else None
        records = Spool[bytes](len)
        for record in sorted(timed, key=_order):
            records.append(encode(record))
        counts = len(posts), len(dataset.reposts), len(dataset.dead_letters)
        return cls(speed, dataset.deletions, dataset.accounts, records, threads, *counts)

    def run(
        self,
        database: Database,
        runner: Runner,
        on_sent: Callable[[int], None],
        on_remaining: Callable[[int], None],
    ) -> list[str]:
        """Send the posts in posting order, and return their threads' ids once those are scored."""
        untimed = chain[Change](self.deletions, self.accounts)
        first = chunked((record_of(each, Origin("")) for each in untimed), BATCH_SIZE)
        timed = map(msgspec.json.Decoder(TimedRecord).decode, self.records)
        with replaying(database):
            for batch in chain[Sequence[ChangeRecord]](first, paced(timed, self.speed)):
                runner.send(batch)
                on_sent(sum(isinstance(record, PostRecord) for record in batch))
            runner.finish(self.threads, on_remaining)
        merged = database.run(load_thread_ids, list(filter(None, self.threads.values())))
        return list({merged.get(post or "", key): None for key, post in self.threads.items()})

    def close(self) -> None:
        self.records.close()


def _require_unique_ids(connection: Connection, posts: Sequence[Post]) -> None:
    """Refuse an id that another post has, or two files that count from 1 would be mixed up."""
    by_id = {post.id: post for post in posts}
    for stored, origin in load_posts_with_origins(connection, by_id):
        if contradicts(by_id[stored.id], stored):
            raise HearsayError(
                f"the id {stored.id} is already that of a post with another text, from {origin}. "
                "Give each post an id of its own, or an edit an edited_at, or use another database"
            )


def _order(record: TimedRecord) -> tuple[datetime, str]:
    change = record.post if isinstance(record, PostRecord) else record.repost
    return change.posted_at, change.id


def paced(
    records: Iterable[TimedRecord],
    speed: float | None,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[Sequence[TimedRecord]]:
    """Yield the sorted records in batches as they fall due, and empty batches in a long wait."""
    started, upcoming = clock(), peekable(records)
    first = _order(upcoming.peek())[0] if upcoming else EARLIEST

    def due_at(record: TimedRecord) -> float:
        return started + (_order(record)[0] - first).total_seconds() / speed if speed else started

    for batch in bounded(upcoming, size_of, BATCH_SIZE):
        while (count := bisect_right(batch, clock(), key=due_at)) < len(batch):
            yield batch[:count]
            batch = batch[count:]
            sleep(min(max(due_at(batch[0]) - clock(), 0), _LONGEST_WAIT_SECONDS))
        yield batch
