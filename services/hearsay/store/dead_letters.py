"""Rows of `dead_letters`."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, text

from hearsay import vitals
from hearsay.store.database import as_json
from hearsay.store.queries import Result
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.posts import storable, storable_name

_SAVE = text("""
    INSERT INTO dead_letters (stage, reason, payload, location, post_id, origin, header, digest)
    SELECT stage, reason, CASE WHEN t.post_id IS NULL THEN payload ELSE '' END,
           location, post_id, :origin, header, digest
    FROM json_populate_recordset(NULL::dead_letters, :rows) LEFT JOIN tombstones t USING (post_id)
    ON CONFLICT DO NOTHING
""")
_CHOSEN = """
    FROM dead_letters
    WHERE (:stage = '' OR stage = :stage) AND (:all OR left(digest, 12) = ANY(:ids))
"""
_LIST = text(f"""
    SELECT left(digest, 12) AS id, date_trunc('second', failed_at) AS failed_at, stage, location,
           reason, payload {_CHOSEN} ORDER BY dead_letters.failed_at DESC, location LIMIT :limit
""")
_LOAD = text(
    f"SELECT digest, stage, origin, header, payload {_CHOSEN} ORDER BY failed_at, location"
)
_REMOVE = text("DELETE FROM dead_letters WHERE digest = ANY(:digests)")


class Stored(NamedTuple):
    digest: str
    stage: str
    origin: str | None
    header: str | None
    payload: str


def list_dead_letters(connection: Connection, stage: str, limit: int) -> Result:
    values = {"stage": stage, "all": True, "ids": [], "limit": limit}
    return Result.of(connection.execute(_LIST, values))


def load_dead_letters(connection: Connection, stage: str, ids: Sequence[str]) -> list[Stored]:
    """With no ids, all of them. Raise HearsayError for an id that names none."""
    values = {"stage": stage, "all": not ids, "ids": [storable(each)[:12] for each in ids]}
    found = [Stored(*row) for row in connection.execute(_LOAD, values)]
    if absent := {each[:12] for each in ids} - {each.digest[:12] for each in found}:
        raise HearsayError(f"there is no dead letter {min(absent)}")
    return found


def remove_dead_letters(connection: Connection, letters: Sequence[Stored]) -> None:
    connection.execute(_REMOVE, {"digests": [each.digest for each in letters]})


def save_dead_letters(
    connection: Connection, letters: Sequence[DeadLetter], origin: str | None = None
) -> None:
    """A record that fails again is stored once."""
    for letter in letters:
        vitals.DEAD_LETTERS.labels(letter.stage).inc()
    connection.execute(_SAVE, {"rows": as_json(list(map(_row, letters))), "origin": origin})


def _row(letter: DeadLetter) -> dict[str, str | None]:
    location = storable(letter.location)
    identity = f"{letter.stage}\0{location}\0".encode() + letter.payload
    return {
        "stage": letter.stage,
        "reason": storable(letter.reason),
        # Bytes that text cannot hold are written as \xNN.
        "payload": letter.payload.decode(errors="backslashreplace").replace("\0", r"\x00"),
        "location": location,
        "post_id": letter.post_id and storable_name(letter.post_id),
        "header": letter.header and storable(letter.header),
        "digest": hashlib.sha256(identity).hexdigest(),
    }
