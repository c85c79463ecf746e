"""The feed that follows Jetstream's `/subscribe`, which both generations of the service speak.

Its cursor is a time, which any host understands, where a sequence number belongs to one host.
"""

import logging
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from tenacity import wait_random_exponential
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from hearsay.display.wording import utc_span
from hearsay.feeds.bluesky.api import BlueskyApi
from hearsay.feeds.bluesky.event_filter import Event, EventFilter
from hearsay.feeds.failures import keep_trying
from hearsay.feeds.feed import FeedBuffer
from hearsay.feeds.keywords import KeywordMatcher
from hearsay.runtime.background import Background
from hearsay.runtime.http_client import USER_AGENT, RequestError
from hearsay.settings import Settings
from hearsay.store.database import Database
from hearsay.store.feeds import feed_state
from hearsay_shared.errors import BadRecordError, DeadLetter, HearsayError
from hearsay_shared.formats import bluesky
from hearsay_shared.formats.fields import JsonObject, parse_object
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
_RECONNECT_SECONDS = 0.2
_BACKOFF = wait_random_exponential(min=_RECONNECT_SECONDS, max=30)
_PROFILE_TIMEOUT_SECONDS = 1.5


class BlueskyFeed:
    """The posts on Bluesky that have a keyword, with their replies, reposts and deletions."""

    name = NAME

    def __init__(self, settings: Settings, database: Database, keywords: Sequence[str]) -> None:
        self.keywords = "\n".join(keywords)
        self._url, self._database = settings.jetstream_url, database
        self._api = BlueskyApi(settings.bluesky_api_url, _PROFILE_TIMEOUT_SECONDS)
        self._filter = EventFilter(database, KeywordMatcher(keywords))
        self._cursor: datetime | None = None
        self._start = EARLIEST
        self._connected_before = self._advanced = False

    def start(self, buffer: FeedBuffer, background: Background, since: datetime | None) -> None:
        self._cursor = since
        background.repeat(lambda: keep_trying(self._connect, buffer, _BACKOFF), _RECONNECT_SECONDS)

    def close(self) -> None:
        self._api.close()

    def _connect(self, buffer: FeedBuffer) -> None:
        """Read one connection to its end. Raise RequestError if it failed with no progress."""
        self._advanced = False
        try:
            self._subscribe(buffer)
        except (OSError, WebSocketException) as error:
            if not buffer.stopped.is_set():
                self._report(error, buffer)
            if not self._advanced:
                raise RequestError(str(error)) from error

    def _subscribe(self, buffer: FeedBuffer) -> None:
        query: JsonObject = {"wantedCollections": [bluesky.POST, bluesky.REPOST]}
        now = datetime.now(UTC)
        if self._cursor:
            self._start = max(self._cursor, now - LOOKBACK) - REWIND
            query["cursor"] = (self._start - EARLIEST) // timedelta(microseconds=1)
        # No pings: while a full buffer holds up the reading, their answers would wait too.
        with connect(
            f"{self._url}?{urlencode(query, doseq=True)}",
            user_agent_header=USER_AGENT,
            max_size=_LARGEST_EVENT,
            ping_interval=None,
            close_timeout=1,
        ) as socket:
            self._connected_before = True
            # Jetstream itself would skip ahead without a word.
            if self._cursor and self._cursor < now - LOOKBACK:
                lost = utc_span(self._cursor, now - LOOKBACK)
                status = f"Bluesky replays only 36 hours, so its posts from {lost} are missing."
                self._database.run(feed_state.send_status, status)
            self._cursor = max(self._cursor or now, now - LOOKBACK + REWIND)
            self._read(socket, buffer)

    def _read(self, socket: ClientConnection, buffer: FeedBuffer) -> None:
        """Gather frames into batches. A failure keeps the frames that came before it."""
        heard_at = time.monotonic()
        while not buffer.stopped.is_set():
            frames: list[bytes] = []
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
                    self._add_frames(frames, buffer)
                    heard_at = time.monotonic()

    def _add_frames(self, frames: Sequence[bytes], buffer: FeedBuffer) -> None:
        events: list[Event] = []
        cursor = self._cursor or EARLIEST
        for frame in frames:
            try:
                event = parse_object(frame)
            except BadRecordError as error:
                events.append([DeadLetter("reader", NAME, str(error), frame)])
                continue
            seen_at = bluesky.witnessed_at(event) or cursor
            if seen_at < self._start:  # A host can start up to an hour before the cursor.
                continue
            events.append(bluesky.read_event(event, NAME))
            # A cursor in the future would skip whatever the next drop misses.
            cursor = max(cursor, min(seen_at, datetime.now(UTC)))
        buffer.add(self._api.with_profiles(self._filter.select(events)), cursor)
        if cursor != self._cursor:
            self._cursor, self._advanced = cursor, True

    def _report(self, error: OSError | WebSocketException, buffer: FeedBuffer) -> None:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        status = error.response.status_code if isinstance(error, InvalidStatus) else None
        busy = status is not None and (status == 429 or status >= 500)
        if not self._connected_before and not busy:
            raise HearsayError(f"cannot reach Jetstream: {cause}")
        log.warning("Jetstream failed, trying again: %s", cause)
        self._database.run(feed_state.note_error, NAME, cause)
        if status and not busy:
            trouble = f"Jetstream refuses the connection (HTTP {status}). Hearsay keeps trying."
            buffer.add_trouble(trouble)
