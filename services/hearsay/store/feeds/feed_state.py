"""The state of each live feed: whether it is heard from (`sources`), and its cursor (`cursors`)."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Connection, text

from hearsay.store.database import Database
from hearsay.store.locks import holding_lock
from hearsay.store.outbox.notices import add_notice
from hearsay_shared.errors import HearsayError
from hearsay_shared.notices import Notice, NoticeKind
from hearsay_shared.posts import storable

_SILENT = "silent"
_START = text("""
    INSERT INTO sources VALUES (:feed, true, now())
    ON CONFLICT (source) DO UPDATE SET watching = true, heard_at = now(), last_error = NULL
""")
_STOP = text("UPDATE sources SET watching = false WHERE source = :feed")
_HEARD = text("""
    UPDATE sources s SET heard_at = now(), last_error = NULL, trouble = NULL
    FROM (SELECT trouble FROM sources WHERE source = :feed FOR UPDATE) old
    WHERE s.source = :feed RETURNING old.trouble
""")
_ERROR = text("UPDATE sources SET last_error = :error WHERE source = :feed")
_TROUBLE = text("""
    UPDATE sources SET trouble = :trouble
    WHERE source = :feed AND trouble IS DISTINCT FROM :trouble RETURNING source
""")
_SILENCE = text(f"""
    UPDATE sources SET trouble = '{_SILENT}'
    WHERE watching AND trouble IS NULL AND heard_at < now() - :seconds * interval '1 s'
    RETURNING source, to_char(heard_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'), last_error
""")
_CURSOR = text("SELECT complete_to FROM cursors WHERE source = :feed AND keywords = md5(:keywords)")
_SAVE_CURSOR = text("""
    INSERT INTO cursors VALUES (:feed, md5(:keywords), :time)
    ON CONFLICT (source, keywords) DO UPDATE SET complete_to = excluded.complete_to
""")
# Authors' ids have no statistics. LIMIT keeps the planner to one index lookup for each id.
_ID_COLUMNS = {
    "posts": ("post_id", "author_id"),
    "reposts": ("repost_id", "author_id"),
    "hidden_posts": ("post_id", "author_id"),
    "account_states": ("author_id",),
}
_LOOKUPS = " UNION ALL ".join(
    f"(SELECT FROM {table} WHERE {column} = wanted LIMIT 1)"
    for table, columns in _ID_COLUMNS.items()
    for column in columns
)
_KNOWN = text(f"""
    SELECT wanted FROM unnest(CAST(:ids AS text[])) wanted, LATERAL ({_LOOKUPS} LIMIT 1) found
""")


@contextmanager
def watching(database: Database, feed: str, stop: threading.Event) -> Iterator[None]:
    """Be the feed's only watcher. A crash leaves it marked as watched, so its silence is reported.

    If another watcher takes over during an outage, this sets `stop` and then raises HearsayError.
    """
    refusal = f"another `hearsay watch` is following {feed} on this database"
    with holding_lock(database, feed, refusal, stop):
        database.run(_mark_stopped, feed)  # The time that the model loads is not a silence.
        try:
            yield
        except (HearsayError, KeyboardInterrupt, SystemExit):
            database.run(_mark_stopped, feed)
            raise
    database.run(_mark_stopped, feed)


def mark_started(connection: Connection, feed: str) -> None:
    """Mark the feed as watched, so that a silence is reported from now on."""
    connection.execute(_START, {"feed": feed})


def _mark_stopped(connection: Connection, feed: str) -> None:
    connection.execute(_STOP, {"feed": feed})


def send_status(connection: Connection, status: str) -> None:
    """Send a line about a feed through the alert channels."""
    add_notice(connection, Notice(NoticeKind.STATUS, live=True, detail=storable(status)))


def mark_heard(connection: Connection, feed: str) -> None:
    """Note a sign of life. If trouble was reported, report that it is over."""
    if connection.scalar(_HEARD, {"feed": feed}):
        send_status(connection, f"Hearsay is receiving from {feed} again.")


def note_error(connection: Connection, feed: str, error: str) -> None:
    """Keep the error, so that the report of a later silence can name it."""
    connection.execute(_ERROR, {"feed": feed, "error": storable(error)})


def report_trouble(connection: Connection, feed: str, trouble: str) -> None:
    """Send the trouble to the channels, unless it is the one that they last heard of."""
    if connection.scalar(_TROUBLE, {"feed": feed, "trouble": storable(trouble)}):
        send_status(connection, trouble)


def report_silences(connection: Connection, seconds: float) -> None:
    """Report, once, each watched feed that has given no sign of life for this long."""
    for feed, since, error in connection.execute(_SILENCE, {"seconds": seconds}).all():
        cause = f"The last error: {error}" if error else "Its watcher may have died."
        send_status(connection, f"Hearsay has heard nothing from {feed} since {since} UTC. {cause}")


def load_cursor(connection: Connection, feed: str, keywords: str) -> datetime | None:
    time: datetime | None = connection.scalar(_CURSOR, {"feed": feed, "keywords": keywords})
    return time


def save_cursor(connection: Connection, feed: str, keywords: str, time: datetime) -> None:
    connection.execute(_SAVE_CURSOR, {"feed": feed, "keywords": keywords, "time": time})


def known_among(connection: Connection, ids: Collection[str]) -> set[str]:
    """Return the ids that name a stored post, repost or author."""
    return set(connection.scalars(_KNOWN, {"ids": list(ids)}))
