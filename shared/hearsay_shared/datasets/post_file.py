"""The reader of one file of posts. The content tells the format, whatever the file's name."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice

from hearsay_shared.changes import Change
from hearsay_shared.datasets.csv_rows import LONGEST_HEADER, find_header, read_rows
from hearsay_shared.datasets.json_records import (
    Located,
    is_indented,
    read_indented,
    read_json_lines,
)
from hearsay_shared.errors import BadRecordError, DeadLetter, HearsayError
from hearsay_shared.formats import bluesky
from hearsay_shared.formats.fields import JsonObject, Parsed
from hearsay_shared.formats.table.columns import Purpose
from hearsay_shared.formats.table.date_order import DateOrder
from hearsay_shared.formats.table.rows import Row, RowReader, row_of
from hearsay_shared.formats.table.texts import TrainingColumns, complete
from hearsay_shared.formats.x import v1, v2
from hearsay_shared.labels import Label, Split, Stance
from hearsay_shared.resources import limits
from hearsay_shared.resources.memory import MemoryGuard
from hearsay_shared.resources.spool import Spool

_HEAD_LINES = 100
_HEAD_CHARACTERS = 70_000_000
_NO_FIELD = "the post has no id, text or created_at"


@dataclass
class PostFile:
    """The contents of one file. Its labels are keyed by the id of the row that gave them."""

    name: str
    changes: list[tuple[str, Change]] = field(default_factory=list)
    """Pairs of a location in the file and the change found there."""
    refused: list[DeadLetter] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)
    events: dict[str, str] = field(default_factory=dict)
    stances: dict[str, Stance] = field(default_factory=dict)
    splits: dict[str, Split] = field(default_factory=dict)
    own_ids: set[str] = field(default_factory=set)

    def add(self, location: str, found: Iterable[Parsed]) -> None:
        for each in found:
            if isinstance(each, DeadLetter):
                self.refused.append(each)
            else:
                self.changes.append((location, each))
        if len(self.refused) > limits.MAX_BROKEN_RECORDS:
            many = f"{self.name} has more than {limits.MAX_BROKEN_RECORDS:,} broken records"
            raise HearsayError(self.with_first_fault(many))

    def with_first_fault(self, lead: str) -> str:
        return f"{lead}. In {self.refused[0].location}: {self.refused[0].reason}"


def read_post_file(
    lines: Iterator[str],
    name: str,
    on_record: Callable[[], None],
    dates: DateOrder | None,
    purpose: Purpose = Purpose.REPLAY,
) -> PostFile:
    """Read the lines. Raise HearsayError if they are unreadable, ambiguous or without posts."""
    file, has_counts = PostFile(name), False
    with closing(Spool[Row](lambda row: len(row.content))) as rows:
        for entry in _entries(lines, name, purpose):
            on_record()
            if isinstance(entry, DeadLetter):
                file.add(entry.location, [entry])
            elif isinstance(entry, Row):
                rows.append(complete(entry, purpose))
            else:
                location, record = entry
                has_counts |= v2.holds_counts(record)
                if (found := _read_platform(record, location)) is not None:
                    file.add(location, found)
                elif (row := row_of(record, location)).cells:
                    rows.append(complete(row, purpose))
                else:
                    file.add(location, [row.dead_letter(_NO_FIELD)])
        _read_plain(rows, dates, file, purpose)
    if not file.changes:
        if file.refused:
            raise HearsayError(file.with_first_fault(f"{name} holds no posts that can be read"))
        cause = ": it has only counts of tweets" if has_counts else ""
        raise HearsayError(f"{name} holds no posts{cause}")
    return file


def _entries(
    lines: Iterator[str], name: str, purpose: Purpose
) -> Iterable[Located | Row | DeadLetter]:
    """Tell CSV from JSON by the first lines, and split the file into its records."""
    head, size = [], 0
    for line in islice(lines, _HEAD_LINES):
        head.append(line)
        if (size := size + len(line)) > _HEAD_CHARACTERS:
            break
    header = find_header(head)
    starts = {line.lstrip()[:1] for line in head}
    if header and not header.missing(purpose.required):
        # The one word "text" could also stand between two commas in a line of JSON.
        below_json = any(line.lstrip().startswith(("{", "[")) for line in head[: header.line])
        if not (below_json and header.missing()):
            return read_rows(chain(head, lines), header, name, purpose)
    if starts & {"{", "["} or starts <= {""}:
        return (read_indented if is_indented(head) else read_json_lines)(chain(head, lines), name)
    if header:
        raise HearsayError(
            f"{name} has no column {' or '.join(header.missing(purpose.required))}; "
            f"its header, in line {header.line}, names {', '.join(header.names)[:200]}"
        )
    if len(head[0]) > LONGEST_HEADER:
        raise HearsayError(
            f"{name} starts with a line of more than {LONGEST_HEADER:,} characters, which is too "
            "long for a CSV header; remove the columns that Hearsay does not read"
        )
    raise HearsayError(
        f"{name} holds no posts: it is not a data set's archive, JSON, or CSV with a header that "
        f"names {'id, text and created_at' if purpose is Purpose.REPLAY else 'the column text'}"
    )


def _read_platform(record: JsonObject, location: str) -> list[Parsed] | None:
    """Parse a record of X or Bluesky, or return None if it is in no platform's format."""
    if bluesky.is_jetstream(record):
        return bluesky.read_event(record, location)
    if v1.is_v1(record):
        return v1.read_v1(record, location)
    return v2.read_v2(record, location) if v2.is_v2(record) else None


def _read_plain(
    rows: Iterable[Row], dates: DateOrder | None, file: PostFile, purpose: Purpose
) -> None:
    reader = RowReader(rows, dates)
    training = TrainingColumns(rows if purpose is Purpose.LEARN else ())
    memory = MemoryGuard()  # The rows waited on disk, so `on_record` saw none of their memory.
    for row in rows:
        memory.check()
        try:
            label, changes = training.label(row, reader.label(row)), list(reader.read(row))
            stance, split = training.stance(row), training.split(row)
        except BadRecordError as error:
            file.add(row.location, [row.dead_letter(str(error))])
            continue
        file.add(row.location, changes)
        file.own_ids.add(post_id := changes[0].id)
        if label:
            file.labels[post_id] = label
        if event := reader.event(row):
            file.events[post_id] = event
        if stance:
            file.stances[post_id] = stance
        if split:
            file.splits[post_id] = split
