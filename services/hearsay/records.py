"""The records that pass between the stages. On Kafka each is JSON with a `type` and a `version`."""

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
"""This is above any count, and so far below the largest float that no sum overflows."""

Positive = Annotated[int, Meta(ge=1, lt=2**31)]


class Origin(Struct, frozen=True):
    """Where a post came from: the demo, a data set, a file or a live feed."""

    name: str
    event: str | None = None
    live: bool = False
    """Live and replayed threads never share a claim or a budget."""
    may_notify: bool = False

    def __post_init__(self) -> None:
        check_text("the origin", self.name)
        check_text("the event", self.event)


class PostRecord(Struct, frozen=True, kw_only=True, tag="post"):
    """A new post, or an edit of one."""

    version: Literal[1] = 1
    post: Post
    origin: Origin
    bulk: bool = False
    """Whether it is from a full-speed replay, which asks for the final scores when it ends."""
    last: bool = False
    """Whether it is that replay's last for the thread, which is then scored while it is cached."""

    @property
    def thread_id(self) -> str:
        return self.post.thread_id

    def without_hints(self) -> "PostRecord":
        """Return the record without `bulk` and `last`, which differ from one replay to the next."""
        return msgspec.structs.replace(self, bulk=False, last=False)


class RepostRecord(Struct, frozen=True, kw_only=True, tag="repost"):
    """A repost or a quote, which adds to its original's reach."""

    version: Literal[1] = 1
    repost: Repost

    @property
    def thread_id(self) -> str:
        return self.repost.original_id


class DeletionRecord(Struct, frozen=True, kw_only=True, tag="deletion"):
    """A deletion. It names no thread, so any aggregator can take it."""

    version: Literal[1] = 1
    deletion: Deletion

    @property
    def thread_id(self) -> str:
        return self.deletion.name


class AccountRecord(Struct, frozen=True, kw_only=True, tag="account"):
    """A change of an account's status. Like a deletion, it names no thread."""

    version: Literal[1] = 1
    account: AccountStatus

    @property
    def thread_id(self) -> str:
        return self.account.author_id


ChangeRecord = PostRecord | RepostRecord | DeletionRecord | AccountRecord


def record_of(change: Change, origin: Origin) -> ChangeRecord:
    if isinstance(change, Post):
        return PostRecord(post=change, origin=origin)
    if isinstance(change, Repost):
        return RepostRecord(repost=change)
    if isinstance(change, AccountStatus):
        return AccountRecord(account=change)
    return DeletionRecord(deletion=change)


def is_bulk(records: Iterable[ChangeRecord]) -> bool:
    return any(isinstance(each, PostRecord) and each.bulk for each in records)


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
    """The posts of a thread that the network reads, on their way to the feature worker."""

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
    """A matrix as its values, row by row, and the indexes of the missing ones."""

    dtype: Literal["<f2", "<f4"]
    values: bytes
    missing: list[Annotated[int, Meta(ge=0)]]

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
    """A window's matrices, on their way to the scorer."""

    version: Literal[1] = 1
    revision: Revision
    model_version: str
    """The model that the features were made for."""
    post_ids: Annotated[tuple[str, ...], Meta(min_length=1, max_length=WINDOW_SIZE)]
    matrices: dict[str, PackedMatrix]
    language: Annotated[str, Meta(pattern=r"^[a-z]{2,3}\Z")]
    kind: Kind | None = None
    quote: Quote | None = None

    @classmethod
    def of(cls, revision: Revision, model_version: str, features: Features) -> "FeaturesRecord":
        return cls(
            revision=revision,
            model_version=model_version,
            post_ids=features.post_ids,
            matrices={leg: PackedMatrix.of(each) for leg, each in features.matrices.items()},
            language=features.language,
            kind=features.kind,
            quote=features.quote,
        )

    def __post_init__(self) -> None:
        for post_id in self.post_ids:
            check_text("a post's id", post_id)

    @property
    def thread_id(self) -> str:
        return self.revision.thread_id

    def unpack(self, columns: dict[str, int]) -> Features:
        """Return the features, or raise BadRecordError unless they have these legs and widths."""
        if self.matrices.keys() != columns.keys():
            raise BadRecordError("the matrices are not those of the model's legs")
        rows = len(self.post_ids)
        matrices = {leg: self.matrices[leg].unpack(rows, width) for leg, width in columns.items()}
        return Features(self.post_ids, matrices, self.language, self.kind, self.quote)


Record = ChangeRecord | WindowRecord | FeaturesRecord
R = TypeVar("R", bound=Record)


def size_of(record: Record) -> int:
    """Return what the record counts for in a bounded batch."""
    if isinstance(record, WindowRecord):
        return sum(len(post.text) for post in record.posts)
    return record.post.size if isinstance(record, PostRecord) else 1


def encode(record: Record) -> bytes:
    return msgspec.json.encode(record)


def decode(content: bytes, kind: type[R] | UnionType) -> R:
    """Read and validate a record, or raise BadRecordError."""
    try:
        record: R = msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadRecordError(str(error)) from error
    return record
