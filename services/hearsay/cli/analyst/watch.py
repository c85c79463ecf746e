"""The commands under `hearsay watch`, one for each live feed."""

import re
import sys
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from hearsay.display.terminal import excerpt
from hearsay.feeds.bluesky.jetstream import BlueskyFeed
from hearsay.feeds.feed import Feed
from hearsay.feeds.keywords import parse_keywords
from hearsay.feeds.live import watch
from hearsay.feeds.x.api import require_token
from hearsay.feeds.x.rules import keyword_rules
from hearsay.feeds.x.stream import XFeed
from hearsay.feeds.x.timing import Timing
from hearsay.runners.factory import open_runner
from hearsay.runtime import metrics
from hearsay.runtime.signals import until_signaled
from hearsay.settings import Settings, load_settings
from hearsay.stages.names import AlertScope
from hearsay.store.database import Database, open_database
from hearsay.store.feeds.feed_state import mark_started, watching
from hearsay.store.feeds.x_state import Usage
from hearsay_shared.errors import HearsayError
from hearsay_shared.formats.fields import iso_time
from hearsay_shared.posts import storable

app = typer.Typer(help="Follow a feed, and alert on likely rumors.", no_args_is_help=True)

Keywords = Annotated[
    list[str] | None,
    typer.Argument(metavar="KEYWORD", help="A word, a #tag or a quoted phrase. Any one matches."),
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN",
        help="Start this long ago (90m, 6h, 2d), at a time (2026-03-12T08:00Z), or 'now'.",
        show_default="where the last run ended",
    ),
]
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_AGO = re.compile(
    r"(\d{1,4}(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)( ago)?"
)


@app.command()
def bluesky(keywords: Keywords = None, since: Since = None) -> None:
    """Follow Bluesky, which needs no account."""
    settings = load_settings()
    if not (words := parse_keywords(keywords or ())):
        raise HearsayError("give one or more keywords")
    _watch(settings, lambda database: BlueskyFeed(settings, database, words), words, since)


@app.command()
def x(
    keywords: Keywords = None,
    since: Since = None,
    rules: Annotated[
        list[str] | None,
        typer.Option("--rule", metavar="RULE", help="A rule in X's own syntax. Repeatable."),
    ] = None,
) -> None:
    """Follow X, with HEARSAY_X_TOKEN. X bills each post, up to HEARSAY_X_DAILY_CAP a day."""
    settings = load_settings()
    words = parse_keywords(keywords or ())
    own_rules = sorted({storable(rule.strip()) for rule in rules or ()} - {""})
    if not (queries := keyword_rules(words) + own_rules):
        raise HearsayError("give one or more keywords, or a --rule")
    require_token(settings)
    most = Usage(settings.x_daily_cap, settings.x_daily_cap).dollars
    cost = (
        f"The daily cap comes to about ${most:,.0f} at most. `hearsay status` shows today's cost."
    )

    def open_feed(database: Database) -> Feed:
        return XFeed(settings, database, queries, Timing())

    _watch(settings, open_feed, words + own_rules, since, cost)


def _watch(
    settings: Settings,
    open_feed: Callable[[Database], Feed],
    terms: list[str],
    since: str | None,
    *notes: str,
) -> None:
    """Print what is watched and the notes, then follow the feed until a signal stops it."""
    start = None if since is None else parse_since(since, datetime.now(UTC))
    with metrics.serving(settings), open_database(settings) as database:
        feed, stop = open_feed(database), threading.Event()
        with (
            watching(database, feed.name, stop),
            open_runner(settings, database, AlertScope.LIVE) as runner,
        ):
            database.run(mark_started, feed.name)
            with until_signaled(stop):
                print(
                    f"Watching {feed.name} for {excerpt(', '.join(terms), 200)}. Ctrl-C stops it.",
                    _what_to_expect(settings),
                    *notes,
                    sep="\n",
                    file=sys.stderr,
                )
                watch(feed, database, runner, start, stop)


def _what_to_expect(settings: Settings) -> str:
    if settings.kafka:
        return "Messages come from `hearsay worker alerter`."
    return f"A likely rumor is reported once it has a reach of {settings.min_reach}."


def parse_since(text: str, now: datetime) -> datetime:
    """Return the time that a `--since` value names."""
    if (text := text.strip()).lower() == "now":
        return now
    if ago := _AGO.fullmatch(text.lower()):
        return now - timedelta(**{_UNITS[ago[2][0]]: float(ago[1])})
    if (time := iso_time(text)) is None:
        raise HearsayError(
            f"--since {text!r} is neither like 90m, 6h or 2d, nor like 2026-03-12T08:00Z"
        )
    if time > now:
        raise HearsayError(f"--since {text} lies in the future (a time with no zone is UTC)")
    return time.astimezone(UTC)
