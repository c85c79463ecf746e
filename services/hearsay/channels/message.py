"""What a message says, for any channel. It calls a thread a likely rumor, and never false."""

from datetime import UTC, datetime
from uuid import uuid4

from msgspec import Struct

from hearsay.display.terminal import counted
from hearsay.display.wording import thread_path
from hearsay.store.database import Connection
from hearsay.store.outbox.notices import load_outgoing
from hearsay.store.scores.explanations import load_excerpt
from hearsay_shared.notices import Notice, NoticeKind

_TYPES = {
    NoticeKind.ALERT: "rumor.alert",
    NoticeKind.GROWTH: "rumor.growth",
    NoticeKind.RETRACTION: "rumor.retraction",
    NoticeKind.DIGEST: "rumor.digest",
    NoticeKind.STATUS: "source.status",
}


class Item(Struct, frozen=True):
    """The part of a message that tells of one thread and its claim."""

    type: str
    headline: str
    claim_id: int | None
    thread_id: str
    origin: str
    text: str
    author: str | None
    url: str | None
    console_url: str | None
    posted_at: datetime
    p_rumor: float
    reach: int
    claim_threads: int
    claim_reach: int
    reasons: list[str]
    kind: str | None = None

    @property
    def figures(self) -> str:
        threads = counted(self.claim_threads, "standing thread")
        return (
            f"Reach {self.reach:,}. Claim {self.claim_id}: {threads}, reach {self.claim_reach:,}."
        )


class Message(Struct, frozen=True):
    """What a channel is sent."""

    id: str
    """An id that is the same on every attempt, so that a receiver can drop repeats."""
    type: str
    timestamp: datetime
    title: str
    items: list[Item]

    @property
    def is_digest(self) -> bool:
        return self.type == _TYPES[NoticeKind.DIGEST]


def load_message(connection: Connection, notice_id: int, console: str | None) -> Message | None:
    """Turn a notice into a message, or return None if its posts have been deleted since."""
    message_id, created_at, notice, parts = load_outgoing(connection, notice_id)
    items = [
        item for part in parts if part.thread_id and (item := _item(connection, part, console))
    ]
    if notice.kind == NoticeKind.DIGEST:
        title = f"Digest: {counted(len(items), 'message')} that the hourly budget held back"
    else:
        title = items[0].headline if items else notice.detail or ""
    if not items and not notice.detail:
        return None
    kind = _TYPES[NoticeKind(notice.kind)]
    return Message(f"msg_{message_id.hex}", kind, created_at.astimezone(UTC), title, items)


def trial_message() -> Message:
    title = "This is a test message from Hearsay. Alerts will arrive here."
    return Message(f"msg_{uuid4().hex}", "test", datetime.now(UTC), title, [])


def _item(connection: Connection, notice: Notice, console: str | None) -> Item | None:
    found = load_excerpt(connection, notice.thread_id, notice.revision, notice.model_version)
    if found is None:
        return None
    source, origin, score = found
    chance = f"{score.p_rumor:.0%}"
    headline = {
        NoticeKind.ALERT: f"Likely rumor ({chance})",
        NoticeKind.GROWTH: f"A likely rumor is spreading ({chance})",
        NoticeKind.RETRACTION: f"Retracted: this thread no longer looks like a rumor ({chance})",
    }[kind := NoticeKind(notice.kind)]
    return Item(
        type=_TYPES[kind],
        headline=headline if notice.live else f"[Replay] {headline}",
        claim_id=notice.claim_id,
        thread_id=source.id,
        origin=origin,
        text=source.text,
        author=source.author.handle,
        url=source.url,
        console_url=console and f"{console}{thread_path(source.id)}",
        posted_at=source.posted_at.astimezone(UTC),
        p_rumor=round(score.p_rumor, 4),
        reach=notice.reach or 0,
        claim_threads=notice.claim_threads or 0,
        claim_reach=notice.claim_reach or 0,
        reasons=[] if kind is NoticeKind.RETRACTION else score.reasons,
        kind=score.kind,
    )
