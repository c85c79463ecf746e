"""What passes between the stages. On Kafka each is JSON with a `type` and a `version`."""

from collections.abc import Iterable
from types import UnionType
from typing import Annotated, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from hearsay_model.matrix import Features, Matrix
from hearsay_shared.changes import AccountStatus, Change, Deletion, Repost
from hearsay_shared.errors import BadRecordError
from hearsay_shared.labels import Kind
from hearsay_shared.posts import Post, check_text
from hearsay_shared.scores import Quote
from hearsay_shared.threads import WINDOW_SIZE

_LARGEST_VALUE = 1e20
"""Above any count, and far enough below the largest float that no sum overflows."""

Positive = Annotated[int, Meta(ge=1, lt=2**31)]


class Origin(Struct, frozen=True):
    name: str
    """The demo, a data set, a file or a live source."""
    event: str | None = None
    live: bool = False
    """Live and replayed threads never share a claim or a budget."""
    may_notify: bool = False

    def __post_init__(self) -> None:
        check_text("the origin", self.name)
        check_text("the event", self.event)


class PostRecord(Struct, frozen=True, kw_only=True, tag="post"):
    version: Literal[1] = 1
    post: Post
    origin: Origin
    bulk: bool = False
    """Part of a replay at full speed, which asks for its threads' final scores when it ends."""
    last: bool = False
    """That replay has no more for this thread, so score it now, while its features are cached."""

    @property
    def thread_id(self) -> str:
        return self.post.thread_id

    def without_hints(self) -> "PostRecord":
        """Return the record without `bulk` and `last`, which differ from one replay to the next."""
        return msgspec.structs.replace(self, bulk=False, last=False)


class RepostRecord(Struct, frozen=True, kw_only=True, tag="repost"):
    version: Literal[1] = 1
    repost: Repost

    @property
    def thread_id(self) -> str:
        return self.repost.original_id


class DeletionRecord(Struct, frozen=True, kw_only=True, tag="deletion"):
    version: Literal[1] = 1
    deletion: Deletion

    @property
    def thread_id(self) -> str:
        """Only a key. The aggregator finds the threads, whichever copy of it gets the message."""
        return self.deletion.name


class AccountRecord(Struct, frozen=True, kw_only=True, tag="account"):
    version: Literal[1] = 1
    account: AccountStatus

    @property
    def thread_id(self) -> str:
        """Only a key, as for a deletion."""
        return self.account.author_id


ChangeRecord = PostRecord | RepostRecord | DeletionRecord | AccountRecord


def record_of(change: Change, origin: Origin, bulk: bool = False) -> ChangeRecord:
    if isinstance(change, Post):
        return PostRecord(post=change, origin=origin, bulk=bulk)
    if isinstance(change, Repost):
        return RepostRecord(repost=change)
    if isinstance(change, AccountStatus):
        return AccountRecord(account=change)
    return DeletionRecord(deletion=change)


def is_bulk(messages: Iterable[ChangeRecord]) -> bool:
    return any(isinstance(each, PostRecord) and each.bulk for each in messages)


class Revision(Struct, frozen=True):
    """One state of a thread."""

    thread_id: str
    number: Positive
    post_count: Positive
    sent_at: Annotated[float, Meta(ge=0)] | None = None
    """When the aggregator sent it, in seconds since 1970."""

    def __post_init__(self) -> None:
        check_text("the thread's id", self.thread_id)


class WindowRecord(Struct, frozen=True, kw_only=True, tag="window"):
    version: Literal[1] = 1
    revision: Revision
    posts: Annotated[tuple[Post, ...], Meta(min_length=1, max_length=WINDOW_SIZE)]

    def __post_init__(self) -> None:
        if self.posts[0].id != self.thread_id or not self.posts[0].is_source:
            raise BadRecordError("the window does not start with the thread's source")

    @property
    def thread_id(self) -> str:
        return self.revision.thread_id


class PackedMatrix(Struct, frozen=True):
    dtype: Literal["<f2", "<f4"]
    values: bytes
    """Row by row."""
    missing: list[Annotated[int, Meta(ge=0)]]
    """Indexes into `values`."""

    @classmethod
    def of(cls, matrix: Matrix) -> "PackedMatrix":
        dtype: Literal["<f2", "<f4"] = "<f2" if matrix.values.itemsize == 2 else "<f4"
        values = matrix.values.astype(dtype, copy=False).tobytes()
        return cls(dtype, values, np.flatnonzero(matrix.missing).tolist())

    def unpack(self, rows: int, columns: int) -> Matrix:
        size = rows * columns
        if len(self.values) != size * np.dtype(self.dtype).itemsize:
            raise BadRecordError(f"a matrix does not have {rows} rows of {columns} values")
        values = np.frombuffer(self.values, self.dtype)
        if (
            not (np.abs(values.astype(np.float32)) < _LARGEST_VALUE).all()
            or max(self.missing, default=0) >= size
        ):
            raise BadRecordError("a matrix has a value or an index that is out of range")
        missing = np.zeros(size, dtype=np.bool_)
        missing[self.missing] = True
        return Matrix(values.reshape(rows, columns), missing.reshape(rows, columns))


class FeaturesRecord(Struct, frozen=True, kw_only=True, tag="features"):
    version: Literal[1] = 1
    revision: Revision
    model_version: str
    """The model that the features were made for."""
    post_ids: Annotated[tuple[str, ...], Meta(min_length=1, max_length=WINDOW_SIZE)]
    matrices: dict[str, PackedMatrix]
    language: Annotated[str, Meta(pattern=r"^[a-z]{2,3}\Z")]
    kind: Kind | None = None
    quote: Quote | None = None

    def __post_init__(self) -> None:
        for post_id in self.post_ids:
            check_text("a post's id", post_id)

    @property
    def thread_id(self) -> str:
        return self.revision.thread_id

    def unpack(self, columns: dict[str, int]) -> Features:
        """The matrices of the given legs, or BadRecordError if they aren't of those widths."""
        if self.matrices.keys() != columns.keys():
            raise BadRecordError("the matrices are not those of the model's legs")
        rows = len(self.post_ids)
        matrices = {leg: self.matrices[leg].unpack(rows, width) for leg, width in columns.items()}
        return Features(self.post_ids, matrices, self.language, self.kind, self.quote)


Record = ChangeRecord | WindowRecord | FeaturesRecord
M = TypeVar("M", bound=Record)


def size_of(message: Record) -> int:
    """Return what the message counts for in a bounded batch."""
    if isinstance(message, WindowRecord):
        return sum(len(post.text) for post in message.posts)
    return message.post.size if isinstance(message, PostRecord) else 1


def encode(message: Record) -> bytes:
    return msgspec.json.encode(message)


def decode(content: bytes, kind: type[M] | UnionType) -> M:
    """Read and validate a message, or raise BadRecordError."""
    try:
        message: M = msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadRecordError(str(error)) from error
    return message
