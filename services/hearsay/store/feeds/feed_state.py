"""Rows of `sources` and `cursors`: whether a live source is heard from, and how far it has got."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Connection, text

from hearsay.store.database import Database
from hearsay.store.locks import holding
from hearsay.store.outbox.notices import Notice, NoticeKind, add_notice
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import storable

_SILENT = "silent"
_START = text("""
    INSERT INTO sources VALUES (:source, true, now())
    ON CONFLICT (source) DO UPDATE SET watching = true, heard_at = now(), last_error = NULL
""")
_STOP = text("UPDATE sources SET watching = false WHERE source = :source")
_HEARD = text("""
    UPDATE sources s SET heard_at = now(), last_error = NULL, trouble = NULL
    FROM (SELECT trouble FROM sources WHERE source = :source FOR UPDATE) old
    WHERE s.source = :source RETURNING old.trouble
""")
_ERROR = text("UPDATE sources SET last_error = :error WHERE source = :source")
_TROUBLE = text("""
    UPDATE sources SET trouble = :trouble
    WHERE source = :source AND trouble IS DISTINCT FROM :trouble RETURNING source
""")
_SILENCE = text(f"""
    UPDATE sources SET trouble = '{_SILENT}'
    WHERE watching AND trouble IS NULL AND heard_at < now() - :seconds * interval '1 s'
    RETURNING source, to_char(heard_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'), last_error
""")
_CURSOR = text(
    "SELECT complete_to FROM cursors WHERE source = :source AND keywords = md5(:keywords)"
)
_SAVE_CURSOR = text("""
    INSERT INTO cursors VALUES (:source, md5(:keywords), :time)
    ON CONFLICT (source, keywords) DO UPDATE SET complete_to = excluded.complete_to
""")
# Authors' ids have no statistics. LIMIT keeps the planner to one index lookup for each id.
_HOLDERS = {
    "posts": ("post_id", "author_id"),
    "reposts": ("repost_id", "author_id"),
    "hidden_posts": ("post_id", "author_id"),
    "account_states": ("author_id",),
}
_LOOKUPS = " UNION ALL ".join(
    f"(SELECT FROM {table} WHERE {column} = wanted LIMIT 1)"
    for table, columns in _HOLDERS.items()
    for column in columns
)
_HELD = text(f"""
    SELECT wanted FROM unnest(CAST(:ids AS text[])) wanted, LATERAL ({_LOOKUPS} LIMIT 1) found
""")


@contextmanager
def watching(database: Database, source: str, stop: threading.Event) -> Iterator[None]:
    """Be the source's one watcher. After a crash it stays marked as watched, and so goes silent.

    If another watcher takes over during an outage, this sets `stop` and then raises HearsayError.
    """
    refusal = f"another `hearsay watch` is following {source} on this database"
    with holding(database, source, refusal, stop):
        database.run(_stop, source)  # Loading the model is no silence.
        try:
            yield
        except (HearsayError, KeyboardInterrupt, SystemExit):
            database.run(_stop, source)
            raise
    database.run(_stop, source)


def mark_started(connection: Connection, source: str) -> None:
    """From now on, a silence is reported."""
    connection.execute(_START, {"source": source})


def _stop(connection: Connection, source: str) -> None:
    connection.execute(_STOP, {"source": source})


def tell(connection: Connection, detail: str) -> None:
    """Send a line about a source through the alert channels."""
    add_notice(connection, Notice(NoticeKind.SOURCE, live=True, detail=storable(detail)))


def mark_heard(connection: Connection, source: str) -> None:
    if connection.scalar(_HEARD, {"source": source}):
        tell(connection, f"Hearsay is receiving from {source} again.")


def note_error(connection: Connection, source: str, error: str) -> None:
    """Keep the cause, for the message that a silence brings."""
    connection.execute(_ERROR, {"source": source, "error": storable(error)})


def report_trouble(connection: Connection, source: str, trouble: str) -> None:
    """Tell of it, unless that was the last thing told."""
    if connection.scalar(_TROUBLE, {"source": source, "trouble": storable(trouble)}):
        tell(connection, trouble)


def report_silences(connection: Connection, seconds: float) -> None:
    for source, since, error in connection.execute(_SILENCE, {"seconds": seconds}).all():
        cause = f"The last error: {error}" if error else "Its watcher may have died."
        tell(connection, f"Hearsay has heard nothing from {source} since {since} UTC. {cause}")


def load_cursor(connection: Connection, source: str, keywords: str) -> datetime | None:
    time: datetime | None = connection.scalar(_CURSOR, {"source": source, "keywords": keywords})
    return time


def save_cursor(connection: Connection, source: str, keywords: str, time: datetime) -> None:
    connection.execute(_SAVE_CURSOR, {"source": source, "keywords": keywords, "time": time})


def held_among(connection: Connection, ids: Collection[str]) -> set[str]:
    """Those that name a stored post, repost or author."""
    return set(connection.scalars(_HELD, {"ids": list(ids)}))
