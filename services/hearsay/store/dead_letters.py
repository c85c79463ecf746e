"""The table `dead_letters`, which holds each record that a stage refused, with the reason."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from hearsay.runtime import metrics
from hearsay.store.database import as_json
from hearsay.store.erasure.deletions import forgotten_among, tombstones_among
from hearsay.store.erasure.letter_keys import REDACTED_REASON, Mentions
from hearsay.store.posts.links import lock_links
from hearsay.store.queries import QueryResult
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.posts import storable, storable_name
from hearsay_shared.resources.batches import bounded

LONGEST_PAYLOAD = 4_000_000

_SAVE = text(f"""
    WITH letter AS (
        SELECT * FROM json_to_recordset(:rows) AS letter (
            stage text, reason text, payload text, location text, post_id text, header text,
            digest text, keys bigint[], erased boolean
        )
    ), saved AS (
        INSERT INTO dead_letters (stage, reason, payload, location, post_id, origin, header, digest)
        SELECT stage, CASE WHEN erased THEN {REDACTED_REASON} ELSE reason END, payload, location,
               post_id, :origin, header, digest
        FROM letter ON CONFLICT DO NOTHING
    )
    INSERT INTO dead_letter_keys SELECT digest, keys FROM letter WHERE NOT erased
    ON CONFLICT (digest) DO UPDATE SET retrying = false WHERE dead_letter_keys.retrying
""")
_CHOSEN = """
    FROM dead_letters
    WHERE (:stage = '' OR stage = :stage) AND (:all OR left(digest, 12) = ANY(:ids))
"""
_LIST = text(f"""
    SELECT left(digest, 12) AS id, date_trunc('second', failed_at) AS failed_at, stage, location,
           reason, payload {_CHOSEN} ORDER BY dead_letters.failed_at DESC, location LIMIT :limit
""")
_FIND = text(f"SELECT digest, octet_length(payload) {_CHOSEN} ORDER BY failed_at, location")
_LOAD = text("""
    SELECT digest, stage, origin, header, payload FROM dead_letters WHERE digest = ANY(:digests)
    ORDER BY failed_at, location
""")
_MARK = text("""
    INSERT INTO dead_letter_keys SELECT unnest(CAST(:digests AS text[])), '{}', true
    ON CONFLICT (digest) DO UPDATE SET retrying = true
""")
_MARKED = text("SELECT digest FROM dead_letter_keys WHERE digest = ANY(:digests) AND retrying")
_REMOVE = text("""
    DELETE FROM dead_letters WHERE digest = ANY(:digests);
    DELETE FROM dead_letter_keys WHERE digest = ANY(:digests)
""")


class StoredLetter(NamedTuple):
    """A dead letter as it is read back for a retry."""

    digest: str
    stage: str
    origin: str | None
    header: str | None
    payload: str


def list_dead_letters(connection: Connection, stage: str, limit: int) -> QueryResult:
    values = {"stage": stage, "all": True, "ids": [], "limit": limit}
    return QueryResult.of(connection.execute(_LIST, values))


def find_dead_letters(connection: Connection, stage: str, ids: Sequence[str]) -> dict[str, int]:
    """Return the size of each chosen letter by digest, the oldest first. No ids means all.

    Raise HearsayError for an id that names no letter.
    """
    values = {"stage": stage, "all": not ids, "ids": [storable(each)[:12] for each in ids]}
    found = {row[0]: row[1] for row in connection.execute(_FIND, values)}
    if absent := {each[:12] for each in ids} - {digest[:12] for digest in found}:
        raise HearsayError(f"there is no dead letter {min(absent)}")
    return found


def load_dead_letters(connection: Connection, digests: Collection[str]) -> list[StoredLetter]:
    return [StoredLetter(*row) for row in connection.execute(_LOAD, {"digests": list(digests)})]


def remove_dead_letters(connection: Connection, digests: Collection[str]) -> None:
    connection.execute(_REMOVE, {"digests": list(digests)})


def mark_retrying(connection: Connection, digests: Collection[str]) -> None:
    """Mark letters whose records are about to be sent again. One that fails again is unmarked."""
    connection.execute(_MARK, {"digests": list(digests)})


def remove_retried(connection: Connection, digests: Collection[str]) -> int:
    """Remove the letters that are still marked, since their retry worked, and count them."""
    applied = connection.scalars(_MARKED, {"digests": list(digests)}).all()
    remove_dead_letters(connection, applied)
    return len(applied)


def in_batches(letters: Iterable[DeadLetter]) -> Iterator[Sequence[DeadLetter]]:
    return bounded(letters, lambda each: len(each.payload) + len(each.header or ""), 2_000)


def save_dead_letters(
    connection: Connection, letters: Sequence[DeadLetter], origin: str | None = None
) -> None:
    """Store each letter once. One that names an erased post or author loses its payload.

    This waits for any deletion in progress, so a caller must not have locked threads before links.
    """
    for batch in in_batches(letters):
        for letter in batch:
            metrics.add(letter.stage, metrics.Sample(dead_letters=1))
        rows = {row["digest"]: row for row in map(_row, batch)}.values()
        names = [Mentions.of(row["payload"], row["post_id"]) for row in rows]
        lock_links(connection, alone=False)
        dead = set(tombstones_among(connection, {key for each in names for key in each.post_ids}))
        gone = forgotten_among(connection, (word for each in names for word in each.words))
        for row, each in zip(rows, names, strict=True):
            erased = not (dead.isdisjoint(each.post_ids) and gone.isdisjoint(each.words))
            row |= {"payload": "", "erased": True} if erased else {"keys": each.keys}
        connection.execute(_SAVE, {"rows": as_json(list(rows)), "origin": origin})


def _row(letter: DeadLetter) -> dict[str, Any]:
    location, payload = storable(letter.location), letter.payload[:LONGEST_PAYLOAD]
    identity = f"{letter.stage}\0{location}\0".encode() + letter.payload
    return {
        "stage": letter.stage,
        "reason": storable(letter.reason),
        # Bytes that text cannot hold are written as \xNN.
        "payload": payload.decode(errors="backslashreplace").replace("\0", r"\x00"),
        "location": location,
        "post_id": letter.post_id and storable_name(letter.post_id),
        "header": letter.header and storable(letter.header),
        "digest": hashlib.sha256(identity).hexdigest(),
        "erased": False,
    }
