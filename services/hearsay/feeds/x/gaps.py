"""Search for the posts that the stream missed. Only enterprise plans can rewind it."""

import logging
from datetime import UTC, date, datetime, timedelta

from hearsay.feeds.live import FeedBuffer
from hearsay.feeds.x.api import SEARCHABLE, XApi, XError
from hearsay.feeds.x.timing import Backoff, Timing
from hearsay.feeds.x.usage import UsageMeter, today
from hearsay.store.database import Database
from hearsay.store.feeds import feed_state, x_state
from hearsay.store.feeds.x_state import Gap
from hearsay_shared.formats.fields import id_of, iso_time, items, part
from hearsay_shared.formats.x.v2 import read_v2

log = logging.getLogger(__name__)

LONG_GAP = timedelta(minutes=10)
"""A longer one stops at half the daily cap, or a night's backlog would leave none for the day."""


class GapFiller:
    """Gaps are rows, so a restart goes on with them."""

    def __init__(
        self, api: XApi, database: Database, meter: UsageMeter, keywords: str, pace: Timing
    ) -> None:
        self._api, self._database, self._meter = api, database, meter
        self._keywords, self._pace = keywords, pace
        self._backoff = Backoff(pace)
        self._told: set[tuple[date, str]] = set()

    def fill_one(self, buffer: FeedBuffer) -> bool:
        """Say whether there was one."""
        now = datetime.now(UTC)
        ended_by = now - timedelta(seconds=self._pace.search_delay)
        if (gap := self._database.run(x_state.next_gap, self._keywords, ended_by)) is None:
            return False
        if (start := max(gap.start, now - SEARCHABLE)) > gap.start:
            self._tell(gap.start, min(start, gap.end), "X searches only the last 7 days")
        try:
            if start >= gap.end or self._search(gap, start, buffer):
                self._database.run(x_state.close_gap, gap)
        except XError as error:
            # A token or a credit can be put right. A query or a plan that X refuses stays so.
            if error.is_refusal and error.status not in (401, 402):
                self._tell(start, gap.end, f"X refused the search: {error}")
                self._database.run(x_state.close_gap, gap)
            else:
                log.warning("A search on X failed, trying again: %s", error)
                buffer.stopped.wait(self._backoff.after(error))
        return True

    def _search(self, gap: Gap, start: datetime, buffer: FeedBuffer) -> bool:
        """Say whether the gap is done with."""
        is_long = gap.end - start > LONG_GAP
        limit = self._meter.cap // 2 if is_long else self._meter.cap
        page, end = None, gap.end
        while (left := limit - self._meter.spent) > 0:
            answer = self._api.search(gap.query, left, page, (start, gap.end))
            self._backoff.reset()
            self._meter.count(answer)
            if not buffer.deliver(read_v2(answer, "x search")):
                return False
            if not (page := id_of(part(answer, "meta").get("next_token"))):
                return True
            if times := [
                t for each in items(answer, "data") if (t := iso_time(each.get("created_at")))
            ]:
                end = min(times) + timedelta(seconds=1)
                self._database.run(x_state.shrink_gap, gap, end)
        self._tell(start, end, f"{'half of ' if is_long else ''}the daily cap is spent")
        return True

    def _tell(self, start: datetime, end: datetime, cause: str) -> None:
        span = " to ".join(f"{each.astimezone(UTC):%Y-%m-%d %H:%M}" for each in (start, end))
        detail = f"Posts on X from {span} UTC were not fetched: {cause}."
        log.warning("%s", detail)
        if (today(), cause) not in self._told:
            self._told.add((today(), cause))
            self._database.run(feed_state.tell, detail)
