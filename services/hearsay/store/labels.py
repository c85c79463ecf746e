"""Rows of `labels`. No stage reads them."""

from collections.abc import Mapping

from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay_shared.datasets.dataset import Label

# A data set updates only its own labels. A release without veracity erases none.
_SAVE = text("""
    INSERT INTO labels SELECT * FROM json_populate_recordset(NULL::labels, :rows) ORDER BY thread_id
    ON CONFLICT (thread_id) DO UPDATE SET is_rumor = excluded.is_rumor, veracity = excluded.veracity
    WHERE labels.labeled_by = excluded.labeled_by AND (
        labels.is_rumor <> excluded.is_rumor
        OR (excluded.veracity IS NOT NULL AND labels.veracity IS DISTINCT FROM excluded.veracity)
    )
""")


def save_labels(connection: Connection, labels: Mapping[str, Label], labeled_by: str) -> None:
    rows = [
        {
            "thread_id": thread_id,
            "is_rumor": label.is_rumor,
            "veracity": label.veracity,
            "labeled_by": labeled_by,
        }
        for thread_id, label in labels.items()
    ]
    connection.execute(_SAVE, {"rows": as_json(rows)})
