"""The feed that follows X's filtered stream."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from hearsay.feeds.failures import keep_trying
from hearsay.feeds.feed import FeedBuffer
from hearsay.feeds.x.api import XApi, describe_failure, is_refusal
from hearsay.feeds.x.compliance import Compliance
from hearsay.feeds.x.gaps import GapFiller
from hearsay.feeds.x.rules import StreamRules, any_of, reply_rules
from hearsay.feeds.x.timing import Backoff, Timing
from hearsay.feeds.x.usage import UsageMeter
from hearsay.runtime.background import Background
from hearsay.runtime.http_client import RequestError
from hearsay.settings import Settings
from hearsay.store.database import Connection, Database
from hearsay.store.feeds import feed_state, x_state
from hearsay_shared.errors import BadRecordError, DeadLetter, HearsayError
from hearsay_shared.formats.fields import iso_time, parse_object, part
from hearsay_shared.formats.x.v2 import read_v2

log = logging.getLogger(__name__)

NAME = "x"
FOLLOW_FOR = timedelta(hours=6)
MOST_FOLLOWED = 200
_POLL_SECONDS = 0.5


class XFeed:
    """The posts on X that match the queries, and the replies in the threads that alert."""

    name = NAME

    def __init__(
        self, settings: Settings, database: Database, queries: Sequence[str], timing: Timing
    ) -> None:
        self.keywords = "\n".join(queries)
        self._queries, self._database, self._timing = list(queries), database, timing
        self._api = XApi(settings)
        self._meter = UsageMeter(database, settings.x_daily_cap)
        self._complies = settings.x_compliance
        self._rules = StreamRules(self._api)
        self._thread_rules: list[str] = []
        self._cursor: datetime | None = None
        self._connected_before = False

    def start(self, buffer: FeedBuffer, background: Background, since: datetime | None) -> None:
        self._cursor = since
        try:
            if problem := self._rules.replace(self._queries):
                raise HearsayError(f"X refused the keywords: {problem}")
        except RequestError as error:
            raise HearsayError(describe_failure(error)) from None
        self._follow_threads()
        gaps = GapFiller(self._api, self._database, self._meter, self.keywords, self._timing)
        # After a connection that worked, X asks for the next one at once, and the waits start anew.
        background.repeat(lambda: keep_trying(self._connect, buffer, Backoff(self._timing)), 0)
        background.repeat(lambda: gaps.fill_next(buffer), _POLL_SECONDS)
        background.repeat(self._follow_threads, self._timing.rules)
        if self._complies:
            compliance = Compliance(self._api, self._database, self._timing)
            background.repeat(lambda: compliance.step(buffer), self._timing.compliance)

    def close(self) -> None:
        """Remove our rules, or whoever next uses the app's stream would pay for their posts."""
        try:
            self._rules.replace([])
        except RequestError as error:
            if self._connected_before:
                log.warning("Our rules on X stay until the next start: %s", error)
        self._api.close()

    def _connect(self, buffer: FeedBuffer) -> None:
        """Read one connection to its end. Raise RequestError if it failed before its first line."""
        if not self._meter.left():
            self._pause_for_the_day(buffer)
            return
        worked = False
        try:
            with self._api.stream() as lines:
                self._connected_before = True
                self._note_gap()
                for line in lines:
                    if buffer.stopped.is_set():
                        return
                    self._read_line(line, buffer)
                    worked = True
                    if not self._meter.left():
                        return
            raise RequestError("X closed the connection")
        except RequestError as error:
            if not buffer.stopped.is_set():
                self._report(error, buffer)
            if not worked:
                raise

    def _note_gap(self) -> None:
        """Store the time since the last connection as a gap to search."""
        now = datetime.now(UTC)
        if self._cursor:
            queries = self._queries + any_of(self._thread_rules)
            start = self._cursor - timedelta(seconds=self._timing.overlap)
            end = now + timedelta(seconds=1)
            self._database.run(x_state.add_gaps, self.keywords, queries, start, end)
        self._cursor = now

    def _read_line(self, line: bytes, buffer: FeedBuffer) -> None:
        now = datetime.now(UTC)
        before = self._cursor or now
        try:
            record = parse_object(line) if line else {}
        except BadRecordError as error:
            buffer.add([DeadLetter("reader", NAME, str(error), line)], before)
            return
        # With a post, errors only name an expansion that is gone. Alone, they end the stream.
        if "data" not in record and (problem := self._api.problem_in(record)):
            raise RequestError(problem)
        self._meter.count(record)
        # If we are reading slowly, the post's time says how far we have got, and the clock doesn't.
        reached = iso_time(part(record, "data").get("created_at")) if line else now
        self._cursor = max(before, min(reached or before, now))
        buffer.add(read_v2(record, NAME) if self._rules.matched(record) else [], self._cursor)

    def _pause_for_the_day(self, buffer: FeedBuffer) -> None:
        trouble = (
            f"Hearsay has read {self._meter.cap:,} posts from X today, which is "
            "HEARSAY_X_DAILY_CAP. It pauses until midnight UTC, and will not fetch what it misses. "
            f"Today's reading: {self._meter.count({})}."
        )
        self._cursor = None
        buffer.add_trouble(trouble)
        while not (self._meter.left() or buffer.stopped.wait(_POLL_SECONDS)):
            self._database.run(feed_state.save_cursor, NAME, self.keywords, datetime.now(UTC))

    def _report(self, error: RequestError, buffer: FeedBuffer) -> None:
        if is_refusal(error) and not self._connected_before:
            raise HearsayError(describe_failure(error))
        log.warning("X's stream failed, trying again: %s", error)
        self._database.run(feed_state.note_error, NAME, str(error))
        if is_refusal(error):
            buffer.add_trouble(f"X refuses the stream: {error}. Hearsay keeps trying.")

    def _follow_threads(self) -> None:
        """Keep a rule for the replies of each thread that has a recent alert."""
        threads = self._database.run(x_state.worth_following, NAME, FOLLOW_FOR, MOST_FOLLOWED)
        wanted = sorted(rule for each in threads for rule in reply_rules(each.id, each.edit_ids))
        if wanted == self._thread_rules:
            return
        try:
            if problem := self._rules.replace(self._queries + wanted):
                log.warning("X refused to follow the replies of some threads: %s", problem)
        except RequestError as error:
            log.warning("Changing the rules on X failed, trying again: %s", error)
            return
        self._thread_rules = wanted
        self._database.run(self._add_reply_gaps, threads)

    def _add_reply_gaps(
        self, connection: Connection, threads: list[x_state.FollowedThread]
    ) -> None:
        """Have each newly followed thread searched for the replies that came before its rule."""
        new = x_state.start_following(connection, [each.id for each in threads])
        # A new rule takes a few seconds to apply.
        end = datetime.now(UTC) + timedelta(seconds=self._timing.overlap)
        for each in threads:
            if each.id in new:
                rules = reply_rules(each.id, each.edit_ids)
                x_state.add_gaps(connection, self.keywords, rules, each.posted_at, end)
