"""The limits on the input that Hearsay takes. The limits on one post are in `posts`."""

from pathlib import Path
from typing import Any

from hearsay_shared.errors import BadRecordError, HearsayError

MAX_NESTING = 100
MAX_VALUES = 8_000_000
"""A JSON text or a CSV line can hold this many values. Each takes up to 70 bytes when parsed."""
MAX_RECORDS = 10_000_000
MAX_BROKEN_RECORDS = 100_000
MAX_UNPACKED_BYTES = 20_000_000_000
# Tweets compress about 15 to 1.
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 200_000_000


class UnpackLimit:
    """A count of what comes out of one file, which raises HearsayError when that is too much."""

    def __init__(self, name: str, path: Path | None) -> None:
        self._name, self._used, self._limit = name, 0, MAX_UNPACKED_BYTES
        if path and path.is_file():
            by_ratio = max(MAX_RATIO * path.stat().st_size, ALWAYS_ALLOWED_BYTES)
            self._limit = min(by_ratio, MAX_UNPACKED_BYTES)

    def spend(self, size: int) -> None:
        self._used += size
        if self._used > self._limit:
            raise HearsayError(
                f"{self._name} unpacks to more than {self._limit:,} bytes; the limit is "
                f"{MAX_RATIO} times a file's size, and {MAX_UNPACKED_BYTES:,} bytes in all"
            )


def has_too_many_values(text: str, marks: str = ",[{") -> bool:
    """Say whether parsing would take too much memory. Marks inside strings count as values."""
    return len(text) > MAX_VALUES and sum(map(text.count, marks)) > MAX_VALUES


def check_nesting(value: dict[str, Any] | list[Any]) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [v for values in inner for v in values if isinstance(v, dict | list)]
        if not level:
            return
    raise BadRecordError(f"nested more than {MAX_NESTING} levels deep")
