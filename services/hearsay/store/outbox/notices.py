"""The `notices` table holds what people are to be told, and its state in the hourly budget."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Connection, text

from hearsay.store.claims.tracking import SILENCED
from hearsay.store.database import as_json
from hearsay_shared.notices import Notice, NoticeKind, WaitingNotice


class Outgoing(NamedTuple):
    """A released notice, read back to be worded as a message."""

    message_id: UUID
    created_at: datetime
    notice: Notice
    parts: list[Notice]
    """A digest's notices, or else the one notice, without those whose claim is silenced now."""


_FIELDS = ", ".join(Notice._fields)
_ADD = text(f"""
    INSERT INTO notices ({_FIELDS})
    SELECT {_FIELDS} FROM json_populate_record(NULL::notices, :row) RETURNING notice_id
""")
_WAITING = text("""
    (SELECT notice_id, kind, true FROM notices WHERE state = 'held' AND live = :live
     ORDER BY notice_id LIMIT :held)
    UNION ALL SELECT notice_id, kind, false FROM notices WHERE state = 'new' AND live = :live
    ORDER BY 1
""")
# A notice is dropped if a person has judged its claim since, as they know of the claim already.
# If it is dropped for another reason, the claim counts as unannounced, and can be news again.
_WITHDRAW = text(f"""
    WITH stale AS (
        SELECT notice_id, n.kind, n.thread_id, a.claim_id,
               {SILENCED} OR status <> 'raised' AS untold
        FROM notices n JOIN alerts a USING (thread_id)
        JOIN claim_states c ON c.claim_id = a.claim_id
        WHERE state IN ('new', 'held') AND n.live = :live AND (
            {SILENCED} OR status = 'deleted'
            OR (n.kind <> 'retraction' AND (status = 'retracted' OR judged_at > created_at))
        )
    ), announcements AS (SELECT * FROM stale WHERE kind = 'alert' AND untold),
    withdrawn AS (
        DELETE FROM notices WHERE notice_id IN (SELECT notice_id FROM stale)
        OR (state IN ('new', 'held') AND thread_id IN (SELECT thread_id FROM announcements))
    ), unannounced AS (
        UPDATE claim_states SET announced_size = NULL
        WHERE claim_id IN (SELECT claim_id FROM announcements)
    )
    INSERT INTO alert_changes (thread_id) SELECT thread_id FROM announcements
""")
_SPENT = text("""
    SELECT count(*) FROM notices
    WHERE released_at > now() - interval '1 hour' AND live = :live AND kind <> 'source'
""")
_HOLD = text("UPDATE notices SET state = 'held' WHERE notice_id = ANY(:ids)")
_GATHER = text(
    "UPDATE notices SET state = 'in digest', digest_id = :id WHERE notice_id = ANY(:ids)"
)
_RELEASE = text("""
    UPDATE notices SET state = 'released', released_at = now() WHERE notice_id = ANY(:ids);
    INSERT INTO deliveries (notice_id, channel)
    SELECT notice_id, channel FROM unnest(:ids) notice_id, unnest(:channels) channel
""")
_LOAD = text(f"""
    SELECT message_id, created_at, {_FIELDS}, EXISTS (
        SELECT FROM alerts a JOIN claim_states USING (claim_id)
        WHERE a.thread_id = notices.thread_id AND {SILENCED}
    ) AS silenced
    FROM notices WHERE :id IN (notice_id, digest_id)
    ORDER BY notice_id <> :id, notice_id
""")


def add_notice(connection: Connection, notice: Notice) -> int:
    return int(connection.execute(_ADD, {"row": as_json(notice._asdict())}).scalar_one())


def load_waiting(connection: Connection, live: bool, held: int | None) -> list[WaitingNotice]:
    """Return the new notices, and as many held ones as asked for, or all of them for None."""
    return [
        WaitingNotice(*row) for row in connection.execute(_WAITING, {"live": live, "held": held})
    ]


def withdraw_stale(connection: Connection, live: bool) -> None:
    """Drop the waiting notices that a mute, a verdict, a retraction or a deletion has overtaken."""
    connection.execute(_WITHDRAW, {"live": live})


def spent_this_hour(connection: Connection, live: bool) -> int:
    return int(connection.execute(_SPENT, {"live": live}).scalar_one())


def hold(connection: Connection, notice_ids: Collection[int]) -> None:
    if notice_ids:
        connection.execute(_HOLD, {"ids": list(notice_ids)})


def add_digest(connection: Connection, live: bool, notice_ids: Collection[int]) -> int:
    digest_id = add_notice(connection, Notice(NoticeKind.DIGEST, live))
    connection.execute(_GATHER, {"id": digest_id, "ids": list(notice_ids)})
    return digest_id


def release(connection: Connection, notice_ids: Collection[int], channels: Sequence[str]) -> None:
    if notice_ids:
        connection.execute(_RELEASE, {"ids": list(notice_ids), "channels": list(channels)})


def load_outgoing(connection: Connection, notice_id: int) -> Outgoing:
    first, *parts = connection.execute(_LOAD, {"id": notice_id})
    notices = [Notice(*row[2:-1]) for row in parts or [first] if not row.silenced]
    return Outgoing(first.message_id, first.created_at, Notice(*first[2:-1]), notices)
