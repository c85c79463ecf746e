"""Rows of `dead_letters`."""

import hashlib
from collections.abc import Sequence

from sqlalchemy import Connection, text

from hearsay import vitals
from hearsay.store.database import as_json
from hearsay_shared.errors import DeadLetter
from hearsay_shared.posts import storable, storable_name

_SAVE = text("""
    INSERT INTO dead_letters (stage, reason, payload, location, post_id, digest)
    SELECT stage, reason, CASE WHEN t.post_id IS NULL THEN payload ELSE '' END,
           location, post_id, digest
    FROM json_populate_recordset(NULL::dead_letters, :rows) LEFT JOIN tombstones t USING (post_id)
    ON CONFLICT DO NOTHING
""")


def save_dead_letters(connection: Connection, letters: Sequence[DeadLetter]) -> None:
    """A record that fails again is stored once."""
    for letter in letters:
        vitals.DEAD_LETTERS.labels(letter.stage).inc()
    connection.execute(_SAVE, {"rows": as_json(list(map(_row, letters)))})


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
        "digest": hashlib.sha256(identity).hexdigest(),
    }
