"""The two ways in which input can be wrong. Any other exception is a bug or an outage."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct


class HearsayError(Exception):
    """An error that ends a command. Its text is one line that names the cause."""


class BadRecordError(ValueError):
    """An error in one record, which becomes a dead letter while its neighbors go on."""


class DeadLetter(Struct, frozen=True):
    """A refused record. `location` tells it from others with the same bytes."""

    stage: str
    location: str
    reason: str
    payload: bytes
    post_id: str | None = None
    """The post's id if it is known, so that deleting the post can erase the payload."""
    header: str | None = None
    """The header of a CSV row, which cannot be read again without it."""


@contextmanager
def reading_from(path: Path) -> Iterator[None]:
    """Raise HearsayError if the block cannot read the path, or a file under it."""
    try:
        yield
    except OSError as error:
        raise HearsayError(f"cannot read {error.filename or path}: {error.strerror}") from error


@contextmanager
def using_temporary_folder() -> Iterator[None]:
    """Raise HearsayError if the block cannot write its temporary files."""
    try:
        yield
    except OSError as error:
        raise HearsayError(
            f"cannot write to the temporary folder {tempfile.gettempdir()}: {error.strerror}; "
            "make room there, or set TMPDIR"
        ) from error


def first_line(error: BaseException) -> str:
    """Return the cause, without the statement and the values that SQLAlchemy appends."""
    cause = getattr(error, "orig", None) or error
    return str(cause).strip().partition("\n")[0] or type(cause).__name__
