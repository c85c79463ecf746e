"""Follow X's filtered stream, and the replies of the threads that raise an alert."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from hearsay.feeds.live import FeedBuffer
from hearsay.feeds.x.api import XApi, XError
from hearsay.feeds.x.compliance import Compliance
from hearsay.feeds.x.gaps import GapFiller
from hearsay.feeds.x.rules import Rules, any_of, thread_rule
from hearsay.feeds.x.timing import Backoff, Timing
from hearsay.feeds.x.usage import UsageMeter
from hearsay.runtime.background import Background
from hearsay.settings import Settings
from hearsay.store.database import Connection, Database
from hearsay.store.feeds import feed_state, x_state
from hearsay.store.feeds.x_state import Followed
from hearsay_shared.errors import BadRecordError, DeadLetter, HearsayError
from hearsay_shared.formats.fields import iso_time, parse_object, part
from hearsay_shared.formats.x.v2 import read_v2

log = logging.getLogger(__name__)

NAME = "x"
FOLLOW_FOR = timedelta(hours=6)
MOST_FOLLOWED = 200
_SECOND = timedelta(seconds=1)
_POLL_SECONDS = 0.5


class XFeed:
    name = NAME

    def __init__(
        self, settings: Settings, database: Database, queries: Sequence[str], pace: Timing
    ) -> None:
        self.keywords = "\n".join(queries)
        self._queries, self._database, self._pace = list(queries), database, pace
        self._api = XApi(settings)
        self._meter = UsageMeter(database, settings.x_daily_cap)
        self._complies = settings.x_compliance
        self._rules = Rules(self._api)
        self._backoff = Backoff(pace)
        self._thread_rules: list[str] = []
        self._complete_to: datetime | None = None
        self._connected_before = self._was_alive = False

    def start(self, buffer: FeedBuffer, background: Background, since: datetime | None) -> None:
        self._complete_to = since
        try:
            if problem := self._rules.put(self._queries):
                raise HearsayError(f"X refused the keywords: {problem}")
        except XError as error:
            raise HearsayError(error.explained) from None
        self._follow_threads()
        gaps = GapFiller(self._api, self._database, self._meter, self.keywords, self._pace)
        background.start(lambda: self._follow(buffer))
        background.repeat(lambda: gaps.fill_one(buffer), _POLL_SECONDS)
        background.repeat(self._follow_threads, self._pace.rules)
        if self._complies:
            compliance = Compliance(self._api, self._database, self._pace)
            background.repeat(lambda: compliance.step(buffer), self._pace.compliance)

    def close(self) -> None:
        """Rules outlive a connection, and would bill whoever next uses the app's stream."""
        try:
            self._rules.put([])
        except XError as error:
            if self._connected_before:
                log.warning("Our rules on X stay until the next start: %s", error)
        self._api.close()

    def _follow(self, buffer: FeedBuffer) -> None:
        while not buffer.stopped.is_set():
            if self._meter.spent >= self._meter.cap:
                self._rest(buffer)
                continue
            try:
                self._read(buffer)
            except XError as error:
                if buffer.stopped.is_set():
                    return
                self._report(error, buffer)
                # After a connection that worked, X asks for the next one at once.
                if not self._was_alive:
                    buffer.stopped.wait(self._backoff.after(error))

    def _read(self, buffer: FeedBuffer) -> None:
        """Return when stopped or at the cap. Any other end raises XError."""
        self._was_alive = False
        with self._api.stream() as lines:
            self._connected_before = True
            self._note_gap()
            for line in lines:
                if buffer.stopped.is_set():
                    return
                self._take(line, buffer)
                self._was_alive = True
                self._backoff.reset()
                if self._meter.spent >= self._meter.cap:
                    return
        raise XError("X closed the connection")

    def _note_gap(self) -> None:
        now = datetime.now(UTC)
        if self._complete_to:
            queries = self._queries + any_of(self._thread_rules)
            start = self._complete_to - timedelta(seconds=self._pace.overlap)
            self._database.run(x_state.add_gaps, self.keywords, queries, start, now + _SECOND)
        self._complete_to = now

    def _take(self, line: bytes, buffer: FeedBuffer) -> None:
        now = datetime.now(UTC)
        before = self._complete_to or now
        try:
            record = parse_object(line) if line else {}
        except BadRecordError as error:
            buffer.put([DeadLetter("reader", NAME, str(error), line)], before)
            return
        # With a post, errors only name an expansion that is gone. Alone, they end the stream.
        if "data" not in record and (problem := self._api.problem_in(record)):
            raise XError(problem)
        self._meter.count(record)
        # If we are reading slowly, the post's time says how far we have got, and the clock doesn't.
        reached = iso_time(part(record, "data").get("created_at")) if line else now
        self._complete_to = max(before, min(reached or before, now))
        buffer.put(read_v2(record, NAME) if self._rules.brought(record) else [], self._complete_to)

    def _rest(self, buffer: FeedBuffer) -> None:
        trouble = (
            f"Hearsay has read {self._meter.cap:,} posts from X today, which is "
            "HEARSAY_X_DAILY_CAP. It pauses until midnight UTC, and will not fetch what it misses. "
            f"Today's reading: {self._meter.count({})}."
        )
        self._complete_to = None
        buffer.report(trouble)
        while self._meter.spent >= self._meter.cap and not buffer.stopped.wait(_POLL_SECONDS):
            self._database.run(feed_state.save_cursor, NAME, self.keywords, datetime.now(UTC))

    def _report(self, error: XError, buffer: FeedBuffer) -> None:
        if error.is_refusal and not self._connected_before:
            raise HearsayError(error.explained)
        log.warning("X's stream failed, trying again: %s", error)
        self._database.run(feed_state.note_error, NAME, str(error))
        if error.is_refusal:
            buffer.report(f"X refuses the stream: {error}. Hearsay keeps trying.")

    def _follow_threads(self) -> None:
        threads = self._database.run(x_state.worth_following, NAME, FOLLOW_FOR, MOST_FOLLOWED)
        if (wanted := sorted(map(thread_rule, threads))) == self._thread_rules:
            return
        try:
            if problem := self._rules.put(self._queries + wanted):
                log.warning("X refused to follow the replies of some threads: %s", problem)
        except XError as error:
            log.warning("Changing the rules on X failed, trying again: %s", error)
            return
        self._thread_rules = wanted
        self._database.run(self._ask_for_earlier_replies, threads)

    def _ask_for_earlier_replies(self, connection: Connection, threads: list[Followed]) -> None:
        new = x_state.start_following(connection, [each.thread_id for each in threads])
        # A new rule takes a few seconds to apply.
        end = datetime.now(UTC) + timedelta(seconds=self._pace.overlap)
        for each in threads:
            if each.thread_id in new:
                x_state.add_gaps(
                    connection, self.keywords, [thread_rule(each)], each.posted_at, end
                )
