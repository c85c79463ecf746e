"""The time from a source's arrival to its score, while live posts arrive at an even rate."""

import time
from collections.abc import Sequence

from sqlalchemy import text

from harness import Environment, settings_of
from hearsay.feeds.feed import BATCH_SIZE
from hearsay.records import Origin, PostRecord
from hearsay.runners.factory import open_runner
from hearsay.runtime.background import Background
from hearsay.stages.names import AlertScope
from hearsay.store.database import open_database
from hearsay_shared.posts import Post

_POLL_SECONDS = 0.05
_SCORED = text("SELECT thread_id FROM latest_scores WHERE thread_id = ANY(:ids)")


def latencies(posts: Sequence[Post], rate: float, environment: Environment) -> list[float]:
    """Return each source's delay in seconds, until another connection first sees its score.

    A post arrives on time whether or not Hearsay is ready for it, so any backlog counts.
    """
    origin = Origin("benchmark", live=True)
    records = [PostRecord(post=post, origin=origin) for post in posts]
    arrivals = {post.id: place / rate for place, post in enumerate(posts) if post.is_source}
    delays: dict[str, float] = {}
    settings = settings_of(environment)
    with (
        open_database(settings) as database,
        open_runner(settings, database, AlertScope.LIVE) as runner,
        Background() as background,
    ):
        started = time.monotonic()

        def note_scores() -> None:
            now = time.monotonic() - started
            waiting = [key for key, at in arrivals.items() if at <= now and key not in delays]
            scored = database.run(lambda rows: rows.scalars(_SCORED, {"ids": waiting}).all())
            delays.update({key: time.monotonic() - started - arrivals[key] for key in scored})

        background.repeat(note_scores, _POLL_SECONDS)
        sent = 0
        while len(delays) < len(arrivals) or sent < len(records):
            background.check()
            arrived = int((time.monotonic() - started) * rate) + 1
            runner.send(batch := records[sent : min(arrived, sent + BATCH_SIZE)])
            sent += len(batch)
            if not batch:
                time.sleep(min(1 / rate, _POLL_SECONDS))
    return list(delays.values())
