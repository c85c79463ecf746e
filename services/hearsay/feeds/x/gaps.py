"""Searches for the posts that X's stream missed. Only enterprise plans can rewind the stream."""

import logging
from datetime import UTC, datetime, timedelta
from functools import partial

from hearsay.display.wording import utc_span
from hearsay.feeds.failures import DailyWarnings, keep_trying
from hearsay.feeds.feed import FeedBuffer
from hearsay.feeds.x.api import SEARCHABLE, XApi, is_refusal, next_token
from hearsay.feeds.x.timing import Backoff, Timing
from hearsay.feeds.x.usage import UsageMeter
from hearsay.runtime.http_client import RequestError
from hearsay.store.database import Database
from hearsay.store.feeds import x_state
from hearsay_shared.formats.fields import iso_time, items
from hearsay_shared.formats.x.v2 import read_v2

log = logging.getLogger(__name__)

LONG_GAP = timedelta(minutes=10)
"""A longer gap stops at half the daily cap, or a night's backlog would leave none for the day."""


class GapFiller:
    """The searcher of the spans that the stream missed. They are stored, so a restart resumes."""

    def __init__(
        self, api: XApi, database: Database, meter: UsageMeter, keywords: str, timing: Timing
    ) -> None:
        self._api, self._database, self._meter = api, database, meter
        self._keywords, self._timing = keywords, timing
        self._backoff, self._warnings = Backoff(timing), DailyWarnings(database)

    def fill_next(self, buffer: FeedBuffer) -> bool:
        """Fill the shortest gap, waiting out any failure, and say whether there was one."""
        return bool(keep_trying(self._try_next, buffer, self._backoff))

    def _try_next(self, buffer: FeedBuffer) -> bool:
        now = datetime.now(UTC)
        ended_by = now - timedelta(seconds=self._timing.search_delay)
        if (gap := self._database.run(x_state.next_gap, self._keywords, ended_by)) is None:
            return False
        if (start := max(gap.start, now - SEARCHABLE)) > gap.start:
            self._warn_missed(gap.start, min(start, gap.end), "X searches only the last 7 days")
        try:
            if start < gap.end and not self._search(gap, start, buffer):
                return False
        except RequestError as error:
            # A token or a credit can be put right. A query or a plan that X refuses stays refused.
            if not is_refusal(error) or error.status in (401, 402):
                log.warning("A search on X failed, trying again: %s", error)
                raise
            self._warn_missed(start, gap.end, f"X refused the search: {error}")
        self._database.run(x_state.close_gap, gap)
        return True

    def _search(self, gap: x_state.Gap, start: datetime, buffer: FeedBuffer) -> bool:
        """Fetch as much of the gap as the cap allows. Return False if the feed stopped first."""
        is_long, end = gap.end - start > LONG_GAP, gap.end
        allowance = partial(self._meter.left, share=0.5 if is_long else 1)
        for page in self._api.search(gap.query, allowance, start_time=start, end_time=gap.end):
            self._backoff.reset()
            self._meter.count(page)
            if not buffer.add_and_wait(read_v2(page, "x search")):
                return False
            if not next_token(page):
                return True
            times = (iso_time(each.get("created_at")) for each in items(page, "data"))
            if oldest := min(filter(None, times), default=None):
                end = oldest + timedelta(seconds=1)
                self._database.run(x_state.shrink_gap, gap, end)
        self._warn_missed(start, end, f"{'half of ' if is_long else ''}the daily cap is spent")
        return True

    def _warn_missed(self, start: datetime, end: datetime, cause: str) -> None:
        span = utc_span(start, end)
        self._warnings.warn(f"Posts on X from {span} were not fetched: {cause}.", cause)
