"""Erasure of what was deleted on X. Its terms allow 24 hours, and its stream has no deletions."""

from contextlib import closing
from datetime import timedelta

import httpx
from more_itertools import chunked

from hearsay.feeds.failures import DailyWarnings
from hearsay.feeds.feed import BATCH_SIZE, FeedBuffer
from hearsay.feeds.x.api import XApi
from hearsay.feeds.x.timing import Timing
from hearsay.hosts import is_loopback
from hearsay.runtime.http_client import HttpClient, RequestError
from hearsay.store.database import Database
from hearsay.store.feeds import x_state
from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.fields import id_of, parse_object
from hearsay_shared.formats.x.v2 import read_v2

_BETWEEN_JOBS = timedelta(hours=20)
_LONGEST_JOB = timedelta(hours=24) - _BETWEEN_JOBS
_ORIGINS = ("x", "check")
_TRANSFER_SECONDS = 120


class Compliance:
    """X's batch compliance job, run daily on the stored ids. A restart resumes the same job."""

    def __init__(self, api: XApi, database: Database, timing: Timing) -> None:
        self._api, self._database, self._timing = api, database, timing
        self._warnings = DailyWarnings(database)

    def step(self, buffer: FeedBuffer) -> None:
        """Start a job if one is due, or apply its result if that is ready."""
        job = self._database.run(x_state.last_job)
        try:
            if job and not job.applied:
                self._poll(job, buffer)
            elif job is None or job.age > _BETWEEN_JOBS:
                self._start()
        except RequestError as error:
            if job and job.age > _LONGEST_JOB:
                self._database.run(x_state.forget_job)
            text = f"X's compliance job failed, so deleted posts may still be stored: {error}."
            self._warnings.warn(f"{text} Hearsay keeps trying.", cause="compliance")
            buffer.stopped.wait(self._timing.compliance_retry)

    def _start(self) -> None:
        if not (ids := self._database.run(x_state.fetched_ids, _ORIGINS)):
            return
        answer = self._api.start_compliance_job()
        if (job_id := id_of(answer.get("id"))) is None:
            raise RequestError("X's answer names no job")
        _transfer("PUT", answer.get("upload_url"), "\n".join(ids))
        self._database.run(x_state.start_job, job_id)

    def _poll(self, job: x_state.ComplianceJob, buffer: FeedBuffer) -> None:
        answer = self._api.compliance_job(job.job_id)
        if (status := answer.get("status")) == "complete":
            self._apply(_transfer("GET", answer.get("download_url")), buffer)
        elif status in ("failed", "expired") or job.age > _LONGEST_JOB:
            self._database.run(x_state.forget_job)
            raise RequestError(f"the job's status is {status}")

    def _apply(self, result: bytes, buffer: FeedBuffer) -> None:
        try:
            deletions = [
                each
                for line in filter(bytes.strip, result.splitlines())
                if "action" in (record := parse_object(line))  # Other lines name a malformed id.
                for each in read_v2(record, "x compliance")
            ]
        except BadRecordError as error:
            raise RequestError(f"the job's result is {error}") from None
        if all(map(buffer.add_and_wait, chunked(deletions, BATCH_SIZE))):
            self._database.run(x_state.mark_job_applied)


def _transfer(method: str, address: object, content: str | None = None) -> bytes:
    """Make a request to X's storage. Its addresses are signed, so it is never sent the token."""
    try:
        url = httpx.URL(str(address))
        if url.scheme != "https" and not is_loopback(url.host):
            raise RequestError("X gave no https address for the job")
        headers = {"content-type": "text/plain"} if content else {}
        with (
            closing(HttpClient(timeout=_TRANSFER_SECONDS)) as storage,
            storage.request(method, url, content=content, headers=headers) as response,
        ):
            return response.read()
    except httpx.InvalidURL:
        raise RequestError("X gave no usable address for the job") from None
    except RequestError as error:
        raise RequestError(
            f"X's storage answered {error}" if error.status else str(error)
        ) from None
