"""A live feed that runs in a thread of the test, and invented posts for it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from deployments import eventually
from hearsay.feeds.live import watch
from hearsay.runners.factory import open_runner
from hearsay.settings import load_settings
from hearsay.stages.names import AlertScope
from hearsay.store.feeds.feed_state import mark_started, watching

RUMOR = "BREAKING: 12 people reported dead after explosion at the harbor, witnesses say"
CHATTER = "What a lovely morning at the harbor, thank you all for 12 happy years"
OTHERS = [
    "BREAKING: Unconfirmed reports that the finance minister has resigned, sources say",
    "BREAKING: Police say at least 40 hostages are reportedly being held inside a bank",
    "BREAKING: Passenger plane reportedly missing over the mountains, officials tell media",
    "BREAKING: Hospital reportedly quarantined after 3 suspected cases of a virus, sources say",
]


@contextmanager
def watcher(database, open_feed, since=None):
    """Run the feed, and yield a function that waits for a check but fails if the feed has."""
    settings, stop = load_settings(), threading.Event()
    feed = open_feed(settings)

    def run():
        with (
            watching(database, feed.name, stop),
            open_runner(settings, database, AlertScope.LIVE) as runner,
        ):
            database.run(mark_started, feed.name)
            watch(feed, database, runner, since, stop)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(run)
        try:
            yield lambda check: eventually(check, lambda: running.done() and running.result())
        finally:
            stop.set()
        running.result()


def stored(database):
    return {post_id for (post_id,) in database.rows("SELECT post_id FROM posts")}


def titles(receiver, kind="source.status"):
    return [each["data"]["title"] for each in receiver.messages(kind)]


def kinds(found):
    return [each["type"].removeprefix("rumor.") for each in found]


def about(found):
    return [item["thread_id"] for each in found for item in each["data"]["items"]]
