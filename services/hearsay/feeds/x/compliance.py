"""Erase what has gone from X. Its terms allow 24 hours, and its stream carries no deletions."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta

import httpx
from more_itertools import chunked

from hearsay.feeds.live import BATCH_SIZE, FeedBuffer
from hearsay.feeds.x.api import XApi, XError
from hearsay.feeds.x.timing import Timing
from hearsay.feeds.x.usage import today
from hearsay.hosts import is_loopback
from hearsay.runtime import http_client
from hearsay.store.database import Database
from hearsay.store.feeds import feed_state, x_state
from hearsay.store.feeds.x_state import Job
from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.fields import id_of, parse_object
from hearsay_shared.formats.x.v2 import read_v2

log = logging.getLogger(__name__)

EVERY = timedelta(hours=20)
"""This leaves a job four hours to finish."""
_LONGEST_JOB = timedelta(hours=4)
_ORIGINS = ("x", "check")
_TRANSFER_SECONDS = 120


class Compliance:
    """Runs X's batch compliance job on the stored ids. A restart goes on with the same job."""

    def __init__(self, api: XApi, database: Database, pace: Timing) -> None:
        self._api, self._database, self._pace = api, database, pace
        self._told_on: date | None = None

    def step(self, buffer: FeedBuffer) -> None:
        """Start a job if one is due, or apply its result if that is ready."""
        job = self._database.run(x_state.last_job)
        try:
            if job and not job.applied:
                self._poll(job, buffer)
            elif job is None or job.started_at < datetime.now(UTC) - EVERY:
                self._start()
        except XError as error:
            detail = f"X's compliance job failed, so deleted posts may still be stored: {error}."
            log.warning("%s", detail)
            if self._told_on != today():
                self._told_on = today()
                self._database.run(feed_state.tell, f"{detail} Hearsay keeps trying.")
            buffer.stopped.wait(self._pace.compliance_retry)

    def _start(self) -> None:
        if not (ids := self._database.run(x_state.fetched_ids, _ORIGINS)):
            return
        job = self._api.start_compliance_job()
        if (job_id := id_of(job.get("id"))) is None:
            raise XError("its answer names no job")
        with _transfer("PUT", job.get("upload_url"), "\n".join(ids)):
            self._database.run(x_state.start_job, job_id)

    def _poll(self, job: Job, buffer: FeedBuffer) -> None:
        overdue = job.started_at < datetime.now(UTC) - _LONGEST_JOB
        try:
            found = self._api.compliance_job(job.job_id)
            if (status := found.get("status")) == "complete":
                self._apply(found.get("download_url"), buffer)
            elif overdue or status in ("failed", "expired"):
                overdue = True
                raise XError(f"the job's status is {status}")
        except XError:
            if overdue:
                self._database.run(x_state.end_job, False)
            raise

    def _apply(self, address: object, buffer: FeedBuffer) -> None:
        with _transfer("GET", address) as response:
            lines = response.read().splitlines()
        try:
            found = [
                each
                for line in filter(bytes.strip, lines)
                if "action" in (record := parse_object(line))  # Other lines name a malformed id.
                for each in read_v2(record, "x compliance")
            ]
        except BadRecordError as error:
            raise XError(f"its result is {error}") from None
        if all(map(buffer.deliver, chunked(found, BATCH_SIZE))):
            self._database.run(x_state.end_job, True)


@contextmanager
def _transfer(method: str, address: object, content: str | None = None) -> Iterator[httpx.Response]:
    """Reach X's storage. Its addresses are signed, so it is never sent the token."""
    try:
        url = httpx.URL(str(address))
        if url.scheme != "https" and not is_loopback(url.host):
            raise XError("it gave no https address for the job")
        headers = {"content-type": "text/plain"} if content else {}
        with (
            http_client.open_client(timeout=_TRANSFER_SECONDS) as client,
            client.stream(method, url, content=content, headers=headers) as response,
        ):
            if not response.is_success:
                raise XError(f"its storage answered {http_client.status_of(response)}")
            yield response
    except httpx.InvalidURL:
        raise XError("it gave no usable address for the job") from None
    except httpx.HTTPError as error:
        raise XError(http_client.describe(error)) from None
