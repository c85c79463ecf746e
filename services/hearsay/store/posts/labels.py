"""The table `labels`, which holds what data sets and people say of threads. No stage reads it."""

from collections.abc import Mapping

from msgspec.structs import asdict
from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Label
from hearsay_shared.posts import storable

# A data set updates only its own labels. A version of it with no veracity erases none.
_SAVE = text("""
    INSERT INTO labels SELECT * FROM json_populate_recordset(NULL::labels, :rows) ORDER BY thread_id
    ON CONFLICT (thread_id) DO UPDATE SET is_rumor = excluded.is_rumor, veracity = excluded.veracity
    WHERE labels.labeled_by = excluded.labeled_by AND (
        labels.is_rumor <> excluded.is_rumor
        OR (excluded.veracity IS NOT NULL AND labels.veracity IS DISTINCT FROM excluded.veracity)
    )
""")
_LOAD = text("""
    SELECT labeled_by, CASE WHEN is_rumor THEN veracity ELSE 'not-rumor' END AS verdict
    FROM labels WHERE thread_id = :id
""")
_EXISTS = text("SELECT 1 FROM threads WHERE thread_id = :id")
_REMOVE = text("DELETE FROM labels WHERE thread_id = :id AND labeled_by = 'user'")


def save_labels(connection: Connection, labels: Mapping[str, Label], labeled_by: str) -> None:
    rows = [
        asdict(label) | {"thread_id": thread_id, "labeled_by": labeled_by}
        for thread_id, label in labels.items()
    ]
    connection.execute(_SAVE, {"rows": as_json(rows)})


def load_label(connection: Connection, thread_id: str) -> dict[str, str] | None:
    """Return who labeled the thread, and the verdict that the label amounts to."""
    row = connection.execute(_LOAD, {"id": thread_id}).mappings().first()
    return dict(row) if row else None


def set_user_label(connection: Connection, thread_id: str, label: Label | None) -> None:
    """Set or remove a person's label for a thread. A data set's label stays as it is."""
    thread_id = storable(thread_id)
    if not connection.scalar(_EXISTS, {"id": thread_id}):
        raise HearsayError(f"there is no thread {thread_id} in the database")
    connection.execute(_REMOVE, {"id": thread_id})
    if label:
        save_labels(connection, {thread_id: label}, "user")
