"""The objects of a JSON file: one on each line, in an array, or indented over many lines."""

import io
import json
import re
from collections.abc import Iterable, Iterator

from hearsay_shared.datasets.streams import NOT_UTF8, as_bytes
from hearsay_shared.errors import BadRecordError, DeadLetter, HearsayError
from hearsay_shared.formats.fields import JsonObject, parse_json
from hearsay_shared.resources.limits import MAX_VALUES, check_nesting, has_too_many_values

Located = tuple[str, JsonObject]

MAX_INDENTED_LENGTH = 200_000_000
_NOT_SPACE = re.compile(r"\S")


def is_indented(head: Iterable[str]) -> bool:
    """Say whether the file's first value goes on past its first line."""
    first, second, *_ = [*filter(str.strip, head), "", ""]
    first = "".join(first.split())
    return first in ("{", "[", "[{") or (
        first.endswith(",") and (first.startswith("[") or second.lstrip().startswith('"'))
    )


def read_json_lines(lines: Iterable[str], name: str) -> Iterator[Located | DeadLetter]:
    for number, line in enumerate(lines, 1):
        if line.strip():  # A stream's keep-alives are blank lines.
            location, content = f"{name}, line {number}", as_bytes(line)
            _check_size(line, location)
            try:
                yield from _objects(parse_json(content), location)
            except BadRecordError as error:
                yield DeadLetter("reader", location, str(error), content)


def read_indented(lines: Iterable[str], name: str) -> Iterator[Located | DeadLetter]:
    """Yield the objects. A broken one raises HearsayError, since nothing marks where it ends."""
    buffer = io.StringIO()
    for each in lines:
        if buffer.write(each) and buffer.tell() > MAX_INDENTED_LENGTH:
            raise HearsayError(
                f"{name} is indented JSON of more than {MAX_INDENTED_LENGTH:,} characters; "
                "write one record on each line"
            )
    text = buffer.getvalue()
    if NOT_UTF8.search(text):
        raise HearsayError(f"{name} is not UTF-8")
    _check_size(text, name)
    start, end, line = 0, 0, 1
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
            check_nesting([value])
        except (ValueError, RecursionError) as error:
            raise HearsayError(f"{name} is not valid JSON: {error}") from error
        yield from _objects(value, f"{name}, line {line}")


def _check_size(text: str, location: str) -> None:
    if has_too_many_values(text):
        raise HearsayError(
            f"{location} holds more than {MAX_VALUES:,} values; write one record on each line"
        )


def _objects(value: object, location: str) -> Iterator[Located | DeadLetter]:
    for number, each in enumerate(value if isinstance(value, list) else [value], 1):
        where = f"{location}, item {number}" if isinstance(value, list) else location
        if isinstance(each, dict):
            yield where, each
        else:
            yield DeadLetter("reader", where, "not a JSON object", json.dumps(each).encode())
