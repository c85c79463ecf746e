"""Follow Jetstream's `/subscribe`, which both generations of the service speak.

Its cursor is a time, which any host understands, where a sequence number belongs to one host.
"""

import logging
import random
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from hearsay.feeds.bluesky.api import BlueskyApi
from hearsay.feeds.bluesky.selection import Event, Selection
from hearsay.feeds.keywords import Matcher
from hearsay.feeds.live import FeedBuffer
from hearsay.runtime import http_client
from hearsay.runtime.background import Background
from hearsay.settings import Settings
from hearsay.store.database import Database
from hearsay.store.feeds import feed_state
from hearsay_shared.errors import BadRecordError, DeadLetter, HearsayError
from hearsay_shared.formats import bluesky
from hearsay_shared.formats.fields import parse_object
from hearsay_shared.posts import EARLIEST
from hearsay_shared.resources.batches import MAX_BATCH_SIZE

log = logging.getLogger(__name__)

NAME = "bluesky"
LOOKBACK = timedelta(hours=36)
REWIND = timedelta(seconds=5)
"""Events are only roughly in order of time, so Jetstream's docs ask to resume a little early."""
IDLE_SECONDS = 20.0
_GATHER_SECONDS = 0.2
_GATHER_SIZE = 1_000
_LARGEST_EVENT = 16_000_000
_LONGEST_WAIT_SECONDS = 30
_PROFILE_TIMEOUT_SECONDS = 1.5


class BlueskyFeed:
    name = NAME

    def __init__(self, settings: Settings, database: Database, keywords: Sequence[str]) -> None:
        self.keywords = "\n".join(keywords)
        self._url, self._database = settings.jetstream_url, database
        self._api = BlueskyApi(settings.bluesky_api_url, _PROFILE_TIMEOUT_SECONDS)
        self._selection = Selection(database, Matcher(keywords))
        self._cursor: datetime | None = None
        self._start = EARLIEST
        self._connected_before = False
        self._failures = 0

    def start(self, buffer: FeedBuffer, background: Background, since: datetime | None) -> None:
        self._cursor = since
        background.start(lambda: self._follow(buffer))

    def close(self) -> None:
        self._api.close()

    def _follow(self, buffer: FeedBuffer) -> None:
        while not buffer.stopped.is_set():
            try:
                self._connect(buffer)
            except (OSError, WebSocketException) as error:
                if not buffer.stopped.is_set():
                    self._report(error, buffer)
            wait = min(2**self._failures - 1, _LONGEST_WAIT_SECONDS) + 0.2
            self._failures = min(self._failures + 1, 10)
            buffer.stopped.wait(wait * random.uniform(0.5, 1))

    def _connect(self, buffer: FeedBuffer) -> None:
        query: list[tuple[str, object]] = [
            ("wantedCollections", each) for each in (bluesky.POST, bluesky.REPOST)
        ]
        now = datetime.now(UTC)
        if self._cursor:
            self._start = max(self._cursor, now - LOOKBACK) - REWIND
            query.append(("cursor", (self._start - EARLIEST) // timedelta(microseconds=1)))
        address = f"{self._url}?{urlencode(query)}"
        # No pings: while a full outlet holds up the reading, their answers would wait too.
        with connect(
            address,
            user_agent_header=http_client.USER_AGENT,
            max_size=_LARGEST_EVENT,
            ping_interval=None,
            close_timeout=1,
        ) as socket:
            self._connected_before = True
            # Jetstream itself would skip ahead without a word.
            if self._cursor and self._cursor < now - LOOKBACK:
                lost = f"{self._cursor:%Y-%m-%d %H:%M} to {now - LOOKBACK:%Y-%m-%d %H:%M} UTC"
                detail = f"Bluesky replays only 36 hours, so its posts from {lost} are missing."
                self._database.run(feed_state.tell, detail)
            self._cursor = max(self._cursor or now, now - LOOKBACK + REWIND)
            self._read(socket, buffer)

    def _read(self, socket: ClientConnection, buffer: FeedBuffer) -> None:
        heard_at = time.monotonic()
        while not buffer.stopped.is_set():
            frames: list[str | bytes] = []
            deadline, size = time.monotonic() + _GATHER_SECONDS, 0
            try:
                while len(frames) < _GATHER_SIZE and (left := deadline - time.monotonic()) > 0:
                    frames.append(socket.recv(left, decode=False))
                    if (size := size + len(frames[-1])) > MAX_BATCH_SIZE:
                        break
            except TimeoutError:
                if not frames and time.monotonic() > heard_at + IDLE_SECONDS:
                    raise TimeoutError(f"no event in {IDLE_SECONDS:g} s") from None
            finally:
                if frames and not buffer.stopped.is_set():
                    self._hand_on(frames, buffer)
                    heard_at = time.monotonic()

    def _hand_on(self, frames: Sequence[str | bytes], buffer: FeedBuffer) -> None:
        events: list[Event] = []
        cursor = self._cursor or EARLIEST
        for frame in frames:
            try:
                event = parse_object(frame)
            except BadRecordError as error:
                content = frame if isinstance(frame, bytes) else frame.encode()
                events.append([DeadLetter("reader", NAME, str(error), content)])
                continue
            seen_at = bluesky.witnessed_at(event) or cursor
            if seen_at < self._start:  # A host can start up to an hour before the cursor.
                continue
            events.append(bluesky.read_event(event, NAME))
            # A cursor in the future would skip whatever the next drop misses.
            cursor = max(cursor, min(seen_at, datetime.now(UTC)))
        buffer.put(self._api.with_profiles(self._selection.select(events)), cursor)
        if cursor != self._cursor:
            self._cursor, self._failures = cursor, 0

    def _report(self, error: OSError | WebSocketException, buffer: FeedBuffer) -> None:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        status = error.response.status_code if isinstance(error, InvalidStatus) else None
        busy = status is not None and (status == 429 or status >= 500)
        if not self._connected_before and not busy:
            raise HearsayError(f"cannot reach Jetstream: {cause}")
        log.warning("Jetstream failed, trying again: %s", cause)
        self._database.run(feed_state.note_error, NAME, cause)
        if status and not busy:
            buffer.report(
                f"Jetstream refuses the connection (HTTP {status}). Hearsay keeps trying."
            )
