"""Plain rows that are scored or learned from, and so need no more than a text."""

import hashlib
from collections.abc import Container, Iterable

from msgspec.structs import replace

from hearsay_shared.formats.table.columns import Purpose, bare_name
from hearsay_shared.formats.table.rows import Row, T, parse_choice, unreadable
from hearsay_shared.labels import Kind, Label, Split, Stance
from hearsay_shared.posts import EARLIEST, MAX_NAME_LENGTH, storable

TOP_SCORE = 9
_KINDS = {bare_name(each): each for each in Kind}
_STANCES = {each.value: each for each in Stance}
_SPLITS = {each.value: each for each in Split} | {"training": Split.TRAIN}
_SPLITS |= dict.fromkeys(("val", "valid", "validation", "development"), Split.DEV)
_SCORES = {str(score): score / TOP_SCORE for score in range(TOP_SCORE + 1)}
_LABELS = ("label", "is_rumor", "veracity")


def complete(row: Row, purpose: Purpose) -> Row:
    """Give a row the id and the time that it lacks, and drop the labels that it has no use for.

    To be scored, a text is named for its place in the file. To be learned from, it is named for its
    content, so that a model knows its training texts in any file.
    """
    if purpose is Purpose.REPLAY:
        return row
    cells = dict(row.cells)
    if not row.id():
        digest = hashlib.blake2b(storable(cells.get("text", "")).strip().encode(), digest_size=12)
        place = row.location[-MAX_NAME_LENGTH:]
        cells["id"] = place if purpose is Purpose.SCORE else f"text-{digest.hexdigest()}"
    if not row.get("created_at"):
        cells |= {"created_at": EARLIEST.isoformat(), "author_created_at": ""}
    if purpose is Purpose.SCORE:
        cells |= dict.fromkeys(_LABELS, "")
    elif row.get("rumor") and not row.get("is_rumor"):
        cells["is_rumor"] = cells["rumor"]
    return row._replace(cells=cells)


class TrainingColumns:
    """The parser of the kinds, stances and splits in one file's rows.

    A column in which no row has a known value means something else, and is ignored.
    """

    def __init__(self, rows: Iterable[Row]) -> None:
        meanings: dict[str, Container[str]] = {"kind": _KINDS, "stance": _STANCES, "split": _SPLITS}
        self._used = {
            column
            for row in rows
            for column, known in meanings.items()
            if column in row.cells and bare_name(row.cells[column]) in known
        }

    def label(self, row: Row, label: Label | None) -> Label | None:
        """Add the row's kind and score to its label. With no label, they decide `is_rumor`."""
        if not (kind := self._parse(row, "kind", _KINDS, Kind)):
            return label
        score = row.get("score") or ""
        if (chance := _SCORES.get(score.removesuffix(".0"))) is None and score:
            raise unreadable("score", score, f"a whole number from 0 to {TOP_SCORE}")
        label = label or Label(kind.is_rumor if chance is None else chance > 0.5)
        return replace(label, kind=kind, chance=chance)

    def stance(self, row: Row) -> Stance | None:
        return self._parse(row, "stance", _STANCES, Stance)

    def split(self, row: Row) -> Split | None:
        return self._parse(row, "split", _SPLITS, Split)

    def _parse(self, row: Row, name: str, known: dict[str, T], values: Iterable[str]) -> T | None:
        return parse_choice(row, name, known, ", ".join(values)) if name in self._used else None
