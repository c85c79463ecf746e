"""Time alerts from a loopback X and a loopback Jetstream to a webhook.

    export PYTHONPATH=deploy:tests/support
    python benchmarks/alerts.py PHEME [--sources SHARE] [--kafka] [--outage]

The posts take their texts from PHEME. No minimum reach is set, so each message is timed from the
post whose score raised the alert, and the time includes the model. With --outage, the script checks
delivery instead: the feed drops its connection, the webhook is down for a minute, and the alerter
is killed twice.
"""

import argparse
import itertools
import random
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from harness import HEARSAY, Environment, empty_home, query, stack, wait_for
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.datasets.reader import read_dataset
from loopback.bluesky import BlueskyServer
from loopback.receiver import Receiver
from loopback.x import XServer
from stack.processes import running

RATE = 100
KEYWORD = "#news"
_OPEN_THREADS = 50

Service = XServer | BlueskyServer


class Traffic:
    """An even stream of posts on a loopback feed.

    The share `sources` of them start a thread. A third of the rest are replies, and the others
    are reposts.
    """

    def __init__(self, service: Service, threads: list[Conversation], sources: float) -> None:
        self.sent: defaultdict[str, list[float]] = defaultdict(list)
        """When each thread's posts were published."""
        self._service, self._sources, self._chance = service, sources, random.Random(0)
        self._threads = itertools.cycle(self._chance.sample(threads, len(threads)))
        self._open: list[tuple[str, Iterator[str]]] = []

    def run(self, seconds: float) -> None:
        started = time.monotonic()
        for number in range(int(seconds * RATE)):
            time.sleep(max(started + number / RATE - time.monotonic(), 0))
            self._publish()

    def _publish(self) -> None:
        now, service, author = time.time(), self._service, f"user{self._chance.randrange(10**6)}"
        parent = None
        if self._open and self._chance.random() >= self._sources:
            parent, texts = self._chance.choice(self._open[-_OPEN_THREADS:])
            if self._chance.random() < 2 / 3:
                if isinstance(service, XServer):
                    service.post(f"RT {KEYWORD}", retweeted=parent)
                else:
                    service.repost(parent, author)
                return
        else:
            texts = itertools.cycle(post.text for post in next(self._threads).posts)
        text = f"{next(texts)} {KEYWORD}"
        if isinstance(service, XServer):
            post_id = service.post(text, replied_to=parent) if parent else service.post(text)
        else:
            post_id = service.post(text, author, parent)
        self.sent[parent or post_id].append(now)
        if not parent:
            self._open.append((post_id, texts))


def settle(environment: Environment, traffic: Traffic) -> None:
    """Wait until every post is stored and scored, and every message is delivered."""
    posts = sum(map(len, traffic.sent.values()))
    done = f"""
        SELECT 1 WHERE (SELECT count(*) FROM posts) = {posts}
        AND NOT EXISTS (SELECT FROM due_threads UNION SELECT FROM alert_changes)
        AND NOT EXISTS (SELECT FROM deliveries WHERE delivered_at IS NULL)
    """
    wait_for(lambda: query(environment, done), "every post and message to arrive")
    print(f"  all {posts:,} posts are stored, in {len(traffic.sent):,} threads")


def report_latency(environment: Environment, traffic: Traffic, receiver: Receiver) -> None:
    causes = "SELECT * FROM alerts JOIN score_history USING (thread_id, revision, model_version)"
    sizes = {row["thread_id"]: row["post_count"] for row in query(environment, causes)}
    delays = []
    for request, message in zip(receiver.taken, receiver.messages(), strict=True):
        if message["type"] == "rumor.alert":
            thread_id = message["data"]["items"][0]["thread_id"]
            delays.append(request.at - traffic.sent[thread_id][sizes[thread_id] - 1])
    median, high, most = np.percentile(delays, [50, 95, 100])
    print(
        f"  {len(sizes)} alerts made {len(delays)} first messages: median {median:.2f} s, "
        f"95% within {high:.2f} s, longest {most:.2f} s"
    )


def report_outage(environment: Environment, receiver: Receiver) -> None:
    released = (
        "SELECT replace(message_id::text, '-', '') AS id FROM notices WHERE state = 'released'"
    )
    wanted = {f"msg_{row['id']}" for row in query(environment, released)}
    got = [each.headers["webhook-id"] for each in receiver.taken]
    unannounced = """
        SELECT claim_id FROM claims WHERE standing > 0
        EXCEPT SELECT claim_id FROM notices WHERE kind = 'alert'
    """
    print(
        f"  {len(wanted & set(got))} of {len(wanted)} messages arrived, with "
        f"{len(got) - len(set(got))} repeats and {len(set(got) - wanted)} unknown ids; "
        f"{len(query(environment, unannounced))} claims went unannounced"
    )


def measure(service: Service, threads: list[Conversation], arguments: argparse.Namespace) -> None:
    print(name := "x" if isinstance(service, XServer) else "bluesky")
    with service, Receiver() as receiver, empty_home() as home, ExitStack() as cleanup:
        unlimited = {"HEARSAY_HOURLY_BUDGET": "100000", "HEARSAY_X_DAILY_CAP": "1000000"}
        environment = home | service.environment | receiver.environment | unlimited
        environment |= {"HEARSAY_MIN_REACH": "0", "HEARSAY_SLACK_URL": ""}
        if arguments.kafka:
            environment = cleanup.enter_context(stack(environment))

        def start() -> subprocess.Popen[bytes]:
            log, command = Path(home["HEARSAY_HOME"], "log"), [*HEARSAY, "watch", name, KEYWORD]
            return cleanup.enter_context(running(command, log, environment))

        watcher, traffic = start(), Traffic(service, threads, arguments.sources)
        wait_for(lambda: service.connected, "the watcher to connect")
        if not arguments.outage:
            traffic.run(arguments.seconds)
            settle(environment, traffic)
            report_latency(environment, traffic, receiver)
            return

        # The embedded watcher is also the alerter.
        traffic.run(3)
        receiver.stop()
        down_at = time.monotonic()
        service.drop()
        traffic.run(10)
        watcher.send_signal(signal.SIGKILL)
        watcher = start()
        traffic.run(10)
        time.sleep(max(down_at + 60 - time.monotonic(), 0))
        receiver.answering.clear()
        taken = len(receiver.taken)
        receiver.start()
        wait_for(lambda: len(receiver.taken) > taken, "a message to be on its way")
        watcher.send_signal(signal.SIGKILL)
        watcher.wait()
        receiver.answering.set()
        start()
        settle(environment, traffic)
        report_outage(environment, receiver)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--sources", type=float, default=0.25, help="the share that start a thread")
    parser.add_argument("--kafka", action="store_true")
    parser.add_argument("--outage", action="store_true")
    arguments = parser.parse_args()
    threads = read_dataset([arguments.path]).conversations
    measure(XServer(), threads, arguments)
    measure(BlueskyServer(), threads, arguments)


if __name__ == "__main__":
    main()
