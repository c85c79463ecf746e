"""Measure a replay of large input, and the delay of live posts during a replay.

    python benchmarks/scale.py PHEME tenfold|viral|live

tenfold   PHEME against ten copies of it with new ids, all unfolding at once.
viral     One thread of 100,000 replies, on both runners.
live      Posts that arrive one by one while PHEME replays at full speed on Kafka.
"""

import argparse
import itertools
import statistics
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from harness import HEARSAY, empty_home, read_posts, replay, settings_of, stack, write_plain
from hearsay.records import Origin, PostRecord
from hearsay.runners.kafka.publisher import Publisher
from hearsay.runners.kafka.topics import Topics
from hearsay.stages.names import Stage
from hearsay.store.database import open_database
from hearsay.store.scores.outcomes import load_outcomes
from hearsay_shared.posts import Post

VIRAL_REPLIES = 100_000


def renamed(post: Post, copy: int) -> Post:
    """Return the post with the copy's number after each of its ids."""
    parent_id = post.parent_id and f"{post.parent_id}{copy}"
    return replace(
        post, id=f"{post.id}{copy}", thread_id=f"{post.thread_id}{copy}", parent_id=parent_id
    )


def tenfold(posts: list[Post]) -> None:
    for copies in (1, 10):
        with empty_home() as environment:
            many = (renamed(post, copy) for copy in range(copies) for post in posts)
            print(f"{copies} times:", replay(write_plain(many, environment), environment))


def viral(posts: list[Post]) -> None:
    source = next(post for post in posts if post.is_source)
    replies = itertools.cycle(post for post in posts if not post.is_source)
    thread = [source] + [
        replace(
            next(replies),
            id=f"reply-{number}",
            thread_id=source.id,
            parent_id=source.id,
            posted_at=source.posted_at + timedelta(seconds=number),
        )
        for number in range(1, VIRAL_REPLIES + 1)
    ]
    with empty_home() as environment, empty_home() as home:
        path = write_plain(thread, home)
        print("embedded:", replay(path, environment))
        with stack(home) as on_kafka:
            print("Kafka:", replay(path, on_kafka))


def live(path: Path) -> None:
    delays = []
    with empty_home() as home, stack(home) as environment:
        settings = settings_of(environment)
        with (
            open_database(settings) as database,
            closing(Publisher(Topics.of(settings), Stage.AGGREGATOR)) as publisher,
            subprocess.Popen(
                [*HEARSAY, "replay", path], env=environment, stdout=subprocess.PIPE, text=True
            ) as command,
        ):
            for number in itertools.count():
                name, started = f"live-{number}", time.monotonic()
                post = Post(
                    name, name, f"An invented live post, number {number}", datetime.now(UTC)
                )
                publisher.publish([PostRecord(post=post, origin=Origin("live", live=True))])
                while not database.run(load_outcomes, [name]):
                    time.sleep(0.1)
                delays.append(time.monotonic() - started)
                if command.poll() is not None:
                    break
                time.sleep(1)
            print(command.communicate()[0].partition("\n")[0])
    print(
        f"{len(delays)} live posts: median {statistics.median(delays):.1f} s, "
        f"longest {max(delays):.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("part", choices=["tenfold", "viral", "live"])
    arguments = parser.parse_args()
    if arguments.part == "live":
        live(arguments.path)
    else:
        (tenfold if arguments.part == "tenfold" else viral)(read_posts(arguments.path))


if __name__ == "__main__":
    main()
