"""Values from outside JSON, where any field can be absent or of another type."""

import html
import json
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec

from hearsay_shared.changes import Change
from hearsay_shared.errors import BadRecordError, DeadLetter
from hearsay_shared.posts import MAX_COUNT, is_plausible, storable
from hearsay_shared.resources.limits import MAX_NESTING, check_nesting

JsonObject = dict[str, Any]
Parsed = Change | DeadLetter

# html.unescape alone also takes entities with no semicolon, and would break "a=1&copy=2".
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")


def parse_json(content: bytes | str) -> object:
    """Read one JSON value, or raise BadRecordError."""
    try:
        try:
            value = msgspec.json.decode(content)
        except (msgspec.DecodeError, ValueError):
            # `json` is slower, but takes lone surrogates, NaN, UTF-16 and a byte order mark.
            value = json.loads(content)
    except ValueError as error:
        raise BadRecordError(f"not valid JSON: {error}") from error
    except RecursionError as error:
        raise BadRecordError(f"nested more than {MAX_NESTING} levels deep") from error
    raw = content if isinstance(content, bytes) else content.encode(errors="replace")
    if isinstance(value, dict | list) and raw.count(b"{") + raw.count(b"[") > MAX_NESTING:
        check_nesting(value)
    return value


def parse_object(content: bytes | str) -> JsonObject:
    """Read one JSON object, or raise BadRecordError."""
    if not isinstance(value := parse_json(content), dict):
        raise BadRecordError("not a JSON object")
    return value


def read_or_refuse(
    read: Callable[[JsonObject], Iterable[Change]], record: JsonObject, location: str
) -> list[Parsed]:
    """Return what `read` finds. If it meets a fault, a dead letter for the record comes last."""
    found: list[Parsed] = []
    try:
        for change in read(record):
            found.append(change)
    except BadRecordError as error:
        payload = json.dumps(record).encode()
        post_id = id_of(record.get("id_str") or record.get("id"))
        found.append(DeadLetter("reader", location, str(error), payload, post_id))
    return found


def part(record: JsonObject, *path: str) -> JsonObject:
    """Return a nested object, or an empty one."""
    for key in path:
        record = value if isinstance(value := record.get(key), dict) else {}
    return record


def items(record: JsonObject, key: str) -> list[JsonObject]:
    """Return the objects of a list, or the one object that stands in its place."""
    values = value if isinstance(value := record.get(key), list) else [value]
    return [each for each in values if isinstance(each, dict)]


def unescape(text: str) -> str:
    """Return storable text in which HTML's entities are replaced."""
    return storable(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))


def text_of(value: object) -> str | None:
    return storable(value) if isinstance(value, str) else None


def id_of(value: object) -> str | None:
    """Return the id as text, or None if it is unusable, as a float that was rounded is."""
    if isinstance(value, float) and value.is_integer() and value < 2**53:
        value = int(value)
    return str(value) or None if type(value) in (str, int) else None


def count_of(value: object) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 19:
        return int(value)
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= MAX_COUNT:
        return int(value)
    return None


def iso_time(value: object) -> datetime | None:
    return time_of(value, datetime.fromisoformat)


def time_of(value: object, parse: Callable[[str], datetime]) -> datetime | None:
    """Return the time if it is plausible, and otherwise None. A time with no zone is UTC."""
    try:
        time = parse(value if isinstance(value, str) else "")
    except (ValueError, OverflowError):
        return None
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    return time if is_plausible(time) else None
