"""The protocol that a live feed implements, and the buffer that it fills."""

import queue
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Protocol

from hearsay.runtime.background import Background
from hearsay_shared.errors import DeadLetter
from hearsay_shared.formats.fields import Parsed
from hearsay_shared.posts import Post
from hearsay_shared.resources.batches import MAX_BATCH_SIZE

BATCH_SIZE = 200
_MOST_ENTRIES = 500
_POLL_SECONDS = 0.1


class Feed(Protocol):
    """A live service that Hearsay can watch."""

    name: str
    """The name under which its state is stored, which is also the origin of its posts."""
    keywords: str
    """What it watches for, as one text. Each such text has a cursor of its own."""

    def start(self, buffer: "FeedBuffer", background: Background, since: datetime | None) -> None:
        """Start threads on `background` that fill `buffer` from `since`, or from now, and return.

        They must end soon after `buffer.stopped` is set. An exception, here or in them, ends the
        run, and a HearsayError is also sent to the channels. So they must retry an outage.
        """

    def close(self) -> None:
        """Release what the feed holds. This follows every `start`, even one that raised."""


@dataclass(frozen=True)
class Entry:
    """What a feed added to its buffer in one call."""

    parsed: Sequence[Parsed]
    cursor: datetime | None = None
    sent: threading.Event | None = None
    trouble: str | None = None

    @cached_property
    def size(self) -> int:
        """The room that the entry takes in the buffer. The minimum limits how many can wait."""
        letters = sum(len(each.payload) for each in self.parsed if isinstance(each, DeadLetter))
        posts = sum(each.size for each in self.parsed if isinstance(each, Post))
        return max(letters + posts, MAX_BATCH_SIZE // _MOST_ENTRIES)


class _QueueBySize(queue.Queue[Entry]):
    def _qsize(self) -> int:
        return sum(each.size for each in self.queue)


class FeedBuffer:
    """A bounded queue from a feed's threads to the loop in `live.py`.

    Adding blocks while the buffer is full, which slows the reading of the feed's socket. Once
    `stopped` is set, adding returns at once and drops the entry, so the cursor stays before it.
    """

    def __init__(self, stopped: threading.Event) -> None:
        self.stopped = stopped
        self._entries = _QueueBySize(MAX_BATCH_SIZE)

    def add(self, parsed: Sequence[Parsed], cursor: datetime) -> None:
        """Add what the stream carried up to `cursor`, which is stored once the runner has it all.

        Call this even if nothing was kept, or the feed is reported as silent.
        """
        self._put(Entry(parsed, cursor))

    def add_and_wait(self, parsed: Sequence[Parsed]) -> bool:
        """Add fetched posts, and block until the runner has them. Return False if stopped first."""
        self._put(Entry(parsed, sent=(sent := threading.Event())))
        while not (sent.wait(_POLL_SECONDS) or self.stopped.is_set()):
            pass
        return sent.is_set()

    def add_trouble(self, trouble: str) -> None:
        """Add a warning for the channels. It waits in line, or an earlier `add` would cancel it."""
        self._put(Entry([], trouble=trouble))

    def take(self) -> list[Entry]:
        """Return about a batch of entries, oldest first, or none after a short wait."""
        entries, count = [], 0
        with suppress(queue.Empty):
            while count < BATCH_SIZE:
                entries.append(self._entries.get(block=not count, timeout=_POLL_SECONDS))
                count += len(entries[-1].parsed) or 1
        return entries

    def _put(self, entry: Entry) -> None:
        while not self.stopped.is_set():
            with suppress(queue.Full):
                self._entries.put(entry, timeout=_POLL_SECONDS)
                return
