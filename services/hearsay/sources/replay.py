"""Stream a data set through a runner."""

import time
from collections.abc import Callable, Iterator, Sequence

from hearsay.messages import Origin, PostMessage
from hearsay.runners.runner import Runner
from hearsay.store.database import Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.labels import save_labels
from hearsay_shared.datasets.dataset import Dataset
from hearsay_shared.posts import posting_order

BATCH_SIZE = 2_000
_LONGEST_WAIT_SECONDS = 0.5


def replay(
    dataset: Dataset,
    database: Database,
    runner: Runner,
    speed: float | None = None,
    on_sent: Callable[[int], None] = lambda count: None,
    on_remaining: Callable[[int], None] = lambda count: None,
) -> None:
    """Send the posts in posting order, and return once their threads have current scores.

    `speed` is a multiple of the original pace; None is as fast as the stages go. Labels go
    straight to their table, so no stage ever holds one.
    """
    labels = {each.thread_id: each.label for each in dataset.conversations if each.label}
    database.run(save_labels, labels, dataset.name)
    database.run(save_dead_letters, dataset.dead_letters)

    messages = [
        PostMessage(post=post, origin=Origin(dataset.name, each.event), bulk=speed is None)
        for each in dataset.conversations
        for post in each.posts
    ]
    messages.sort(key=lambda message: posting_order(message.post))
    for batch in paced(messages, speed):
        runner.send(batch)
        on_sent(len(batch))
    runner.finish([each.thread_id for each in dataset.conversations], on_remaining)


def paced(
    messages: Sequence[PostMessage],
    speed: float | None,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[Sequence[PostMessage]]:
    """Yield each message when its time has come, and empty batches during a long wait."""
    started = clock()

    def wait_for(index: int) -> float:
        gap = messages[index].post.posted_at - messages[0].post.posted_at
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
