"""The two ways in which input can be wrong. Any other exception is a bug or an outage."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct


class HearsayError(Exception):
    """A command cannot go on. The message is one line that names the cause."""


class BadRecordError(ValueError):
    """One record cannot be used. It becomes a dead letter, and its neighbors go on."""


class DeadLetter(Struct, frozen=True):
    """A refused record. `location` tells it from others with the same bytes."""

    stage: str
    location: str
    reason: str
    payload: bytes
    post_id: str | None = None
    """If it is known, so that deleting the post can erase the payload."""
    header: str | None = None
    """That of a CSV row, which cannot be read again without it."""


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
    """The cause, without the statement and the values that SQLAlchemy appends."""
    cause = getattr(error, "orig", None) or error
    return str(cause).strip().partition("\n")[0] or type(cause).__name__
