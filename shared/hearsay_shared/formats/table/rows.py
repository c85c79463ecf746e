"""The plain format: one row for each post, from a CSV file or from JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple, TypeVar

from hearsay_shared.changes import Repost
from hearsay_shared.errors import BadRecordError, DeadLetter, HearsayError
from hearsay_shared.formats.fields import JsonObject, part
from hearsay_shared.formats.table.columns import REQUIRED, bare_name, find_columns
from hearsay_shared.formats.table.date_order import DateOrder
from hearsay_shared.formats.table.dates import find_order, parse_time
from hearsay_shared.labels import Label, Veracity
from hearsay_shared.posts import Author, Post, is_link, storable, storable_name

T = TypeVar("T")

_IDS = ("id", "thread_id", "parent_id", "repost_of", "quote_of")
_TIMES = ("created_at", "edited_at", "author_created_at")
_NOTHING = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n"}
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0"), False)
_IS_RUMOR = dict.fromkeys(("rumor", "rumour", "rumors", "rumours"), True)
_IS_RUMOR |= {f"{no}{word}": False for no in ("non", "not", "nota") for word in _IS_RUMOR}
_VERACITIES = {each.value: each for each in Veracity}

_KEPT_AS_TEXT = re.compile(r"""'(\d+)|="(\d+)"|(\d{1,15})\.0+""")
_ROUNDED = re.compile(r"\d(?:[.,]\d+[eE]\+?|[eE]\+)\d+|\d{16,}\.0+")
_LONG = re.compile(r"\d{17,}")
_ENOUGH_ROUNDED_IDS = 3
_GROUPED = re.compile(r"\d{1,3}(?:[ ,.'\u00a0\u202f\u2019]\d{3})+")
_CELL_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?[eE]\+?\d\d?")
_COUNT = re.compile(r"(\d{1,18}(?:[.,]\d{1,9})?) ?([km]?)", re.IGNORECASE)


class Row(NamedTuple):
    """One record of the plain format, with its cells still as text."""

    location: str
    content: bytes
    cells: dict[str, str]
    """The text in each known column that the row has."""
    header: str | None = None
    """The header of a CSV file, as it was written."""

    def get(self, column: str) -> str | None:
        """Return an optional value, or None if it is blank or a word such as "null"."""
        value = self.cells.get(column, "").strip()
        return None if value.casefold() in _NOTHING else storable(value)

    def id(self, column: str = "id") -> str | None:
        value = self.get(column)
        match = _KEPT_AS_TEXT.fullmatch(value or "")
        return match[match.lastindex or 0] if match else value

    def dead_letter(self, reason: str) -> DeadLetter:
        return DeadLetter("reader", self.location, reason, self.content, self.id(), self.header)


def row_of(record: JsonObject, location: str) -> Row:
    """Return a JSON object as a row. The author's fields can be nested under `author`."""
    fields = {key: value for key, value in record.items() if not isinstance(value, dict | list)}
    fields |= {f"author_{key}": value for key, value in part(record, "author").items()}
    values = list(fields.values())
    cells = {
        column: str(values[position])
        for column, position in find_columns(tuple(fields)).items()
        if values[position] is not None
    }
    return Row(location, json.dumps(record).encode(), cells)


class RowReader:
    """The parser of one file's rows. Making one raises HearsayError if the file is ambiguous."""

    def __init__(self, rows: Iterable[Row], dates: DateOrder | None) -> None:
        _refuse_rounded_ids(rows)
        times = ((row.location, row.cells.get(each, "")) for row in rows for each in _TIMES)
        self._order = find_order(times, dates)
        self._labels = _label_meanings(rows)
        # Tools write these for "no parent".
        self._no_post = {"0", "-1"}.difference(row.id() for row in rows)

    def read(self, row: Row) -> Iterator[Post | Repost]:
        """Yield the row's post, its repost or both, or raise BadRecordError."""
        post_id, posted_at = row.id(), self._time(row, "created_at")
        thread_id, parent_id, reposted, quoted = (
            None if (value := row.id(column)) in (post_id, *self._no_post) else value
            for column in _IDS[1:]
        )
        if not post_id or not posted_at or not (reposted or "text" in row.cells):
            absent = (name for name in REQUIRED if not row.cells.get(name, "").strip())
            raise BadRecordError(f"the post has no {next(absent, 'usable id or created_at')}")
        author = self._author(row)
        if reposted:
            yield Repost(post_id, reposted, posted_at, author.id)
            return
        loose = bool(parent_id) and not thread_id and row.id("thread_id") != post_id
        thread_id = (parent_id if loose else thread_id) or post_id
        url = row.get("url")
        post = Post(
            id=post_id,
            thread_id=thread_id,
            parent_id=parent_id,
            text=storable(row.cells["text"]).strip(),
            posted_at=posted_at,
            author=author,
            edited_at=self._time(row, "edited_at"),
            url=url if url and thread_id == post_id and is_link(url) else None,
            loose=loose,
        )
        yield post
        if quoted:
            yield Repost(post_id, quoted, posted_at, author.id)

    def label(self, row: Row) -> Label | None:
        is_rumor = parse_choice(row, "is_rumor", _FLAGS | _IS_RUMOR, "yes or no")
        if is_rumor is None:
            label = parse_choice(row, "label", self._labels, "rumor or non-rumor")
        else:  # The label can then add only the veracity.
            label = Label(is_rumor, _VERACITIES.get(bare_name(row.get("label") or "")))
        veracity = parse_choice(row, "veracity", _VERACITIES, "true, false or unverified")
        if label:
            is_rumor, veracity = label.is_rumor, veracity or label.veracity
        if is_rumor is None:
            return Label(True, veracity) if veracity else None
        return Label(is_rumor, veracity if is_rumor else None)

    def event(self, row: Row) -> str | None:
        return storable_name(row.get("event") or "") or None

    def _author(self, row: Row) -> Author:
        return Author(
            id=row.id("author_id"),
            handle=(row.get("author") or "").removeprefix("@") or None,
            followers=_count(row, "author_followers"),
            friends=_count(row, "author_friends"),
            favorites=_count(row, "author_favorites"),
            created_at=self._time(row, "author_created_at"),
            verified=parse_choice(row, "author_verified", _FLAGS, "yes or no"),
            has_location=parse_choice(row, "author_has_location", _FLAGS, "yes or no"),
        )

    def _time(self, row: Row, column: str) -> datetime | None:
        if (value := row.get(column)) is None:
            return None
        if time := parse_time(value, self._order):
            return time
        raise unreadable(column, value, "a whole date from 1970 to 2199, in a known time zone")


def _count(row: Row, column: str) -> int | None:
    if (value := row.get(column)) is None or _CELL_ERROR.fullmatch(value):
        return None
    if _EXPONENT.fullmatch(value):
        return round(float(value.replace(",", ".")))
    if _GROUPED.fullmatch(value):  # A count has no fraction, so 1.234 is a thousand and more.
        return int(re.sub(r"\D", "", value[:30]))
    if match := _COUNT.fullmatch(value):
        factor = {"": 1, "k": 1_000, "m": 1_000_000}[match[2].lower()]
        return round(float(match[1].replace(",", ".")) * factor)
    raise unreadable(column, value, "a count")


def parse_choice(row: Row, column: str, meanings: Mapping[str, T], expected: str) -> T | None:
    if (value := row.get(column)) is None:
        return None
    word = value.removesuffix(".0") if value[-1].isdigit() else bare_name(value)
    if word not in meanings:
        raise unreadable(column, value, expected)
    return meanings[word]


def unreadable(column: str, value: str, expected: str) -> BadRecordError:
    return BadRecordError(f"{column} is {value[:60]!r}, which is not {expected}")


def _label_meanings(rows: Iterable[Row]) -> dict[str, Label]:
    """Return what each label means. "true" is a rumor in some data, a confirmed one in others."""
    used: dict[str, Row] = {}
    for each in rows:
        word = bare_name(each.get("label") or "")
        if (word in _IS_RUMOR or word in _VERACITIES) and not each.get("is_rumor"):
            used.setdefault(word, each)
    meanings = {word: Label(is_rumor) for word, is_rumor in (_FLAGS | _IS_RUMOR).items()}
    meanings |= {word: Label(True, veracity) for word, veracity in _VERACITIES.items()}
    row = used.get("true") or used.get("false")
    if row and not used.keys() & {Veracity.UNVERIFIED, *_IS_RUMOR}:
        raise HearsayError(
            f"the label {row.get('label')!r} in {row.location} is ambiguous: name the column "
            "is_rumor if it says whether the post is a rumor, or veracity if it says how that ended"
        )
    return meanings


def _refuse_rounded_ids(rows: Iterable[Row]) -> None:
    fix = "Its digits are lost; export the file again with the ids as text"
    long: dict[str, dict[str, Row]] = {column: {} for column in _IDS}
    for row in rows:
        for column in row.cells.keys() & _IDS:
            if _ROUNDED.fullmatch(value := row.id(column) or ""):
                raise HearsayError(
                    f"the {column} {value} in {row.location} was rounded by a spreadsheet. {fix}"
                )
            if column in long and _LONG.fullmatch(value):
                if value[15:].strip("0"):
                    del long[column]
                elif len(long[column]) < _ENOUGH_ROUNDED_IDS:
                    long[column].setdefault(value, row)
    for column, found in long.items():
        if len(found) >= _ENOUGH_ROUNDED_IDS:
            value, row = next(iter(found.items()))
            raise HearsayError(
                f"every long {column}, such as {value} in {row.location}, was rounded to 15 "
                f"digits by a spreadsheet. {fix}"
            )
