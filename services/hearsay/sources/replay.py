"""Stream a data set through a runner."""

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import chain

from hearsay.messages import ChangeMessage, DeletionMessage, Origin, PostMessage, RepostMessage
from hearsay.runners.runner import Runner
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.labels import save_labels
from hearsay.store.links import load_homes
from hearsay.store.posts import load_copies
from hearsay_shared.changes import contradicts
from hearsay_shared.datasets.dataset import Dataset
from hearsay_shared.errors import HearsayError

Timed = PostMessage | RepostMessage

BATCH_SIZE = 2_000
_LONGEST_WAIT_SECONDS = 0.5


def replay(
    dataset: Dataset,
    database: Database,
    runner: Runner,
    speed: float | None = None,
    notify: bool = False,
    on_sent: Callable[[int], None] = lambda count: None,
    on_remaining: Callable[[int], None] = lambda count: None,
) -> list[str]:
    """Send the posts in posting order, and give their threads once those have current scores.

    `speed` is a multiple of the original pace; None is as fast as the stages go. Labels go
    straight to their table, so no stage ever holds one.
    """
    database.run(_require_unique_ids, dataset)
    labels = {each.thread_id: each.label for each in dataset.conversations if each.label}
    database.run(save_labels, labels, dataset.name)
    database.run(save_dead_letters, dataset.dead_letters)

    messages: list[Timed] = [RepostMessage(repost=each) for each in dataset.reposts]
    for each in dataset.conversations:
        origin = Origin(each.origin or dataset.name, each.event, may_notify=notify)
        messages += (PostMessage(post=p, origin=origin, bulk=speed is None) for p in each.posts)
    messages.sort(key=_order)
    deletions: list[ChangeMessage] = [DeletionMessage(deletion=d) for d in dataset.deletions]
    first = (deletions[at : at + BATCH_SIZE] for at in range(0, len(deletions), BATCH_SIZE))
    for batch in chain(first, paced(messages, speed)):
        runner.send(batch)
        on_sent(sum(isinstance(message, PostMessage) for message in batch))
    runner.finish([each.thread_id for each in dataset.conversations], on_remaining)
    return database.run(_threads_of, dataset)


def _require_unique_ids(connection: Connection, dataset: Dataset) -> None:
    """Two files that both count from 1 would be mixed into each other's threads."""
    posts = {
        p.id: p for each in dataset.conversations for p in each.posts if p.id in dataset.own_ids
    }
    for stored, origin in load_copies(connection, posts):
        if contradicts(posts[stored.id], stored):
            raise HearsayError(
                f"the id {stored.id} is already that of a post with another text, from {origin}. "
                "Give each post an id of its own, or an edit an edited_at, or use another database"
            )


def _threads_of(connection: Connection, dataset: Dataset) -> list[str]:
    """A loose reply can have joined a thread that was stored before."""
    firsts = {each.thread_id: each.posts[0] for each in dataset.conversations if each.posts}
    loose = {thread_id: post.id for thread_id, post in firsts.items() if post.loose}
    homes = load_homes(connection, loose.values())
    named = (each.thread_id for each in dataset.conversations)
    return list(dict.fromkeys(homes.get(loose.get(each, ""), each) for each in named))


def _order(message: Timed) -> tuple[datetime, str]:
    change = message.post if isinstance(message, PostMessage) else message.repost
    return change.posted_at, change.id


def paced(
    messages: Sequence[Timed],
    speed: float | None,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[Sequence[Timed]]:
    """Yield each message when its time has come, and empty batches during a long wait."""
    started = clock()

    def wait_for(index: int) -> float:
        gap = _order(messages[index])[0] - _order(messages[0])[0]
        return started + gap.total_seconds() / speed - clock() if speed else 0

    start = 0
    while start < len(messages):
        if (wait := wait_for(start)) > 0:
            sleep(min(wait, _LONGEST_WAIT_SECONDS))
        end = start
        while end < min(start + BATCH_SIZE, len(messages)) and wait_for(end) <= 0:
            end += 1
        yield messages[start:end]
        start = end
