"""The one policy for a service that goes away after start-up: wait, and try again."""

import logging

import tenacity

from hearsay_shared.errors import first_line

log = logging.getLogger(__name__)


def until_it_works(service: str, *outages: type[BaseException]) -> tenacity.Retrying:
    """Return a caller that repeats an idempotent function for as long as it raises `outages`."""

    def report(state: tenacity.RetryCallState) -> None:
        if state.outcome and (error := state.outcome.exception()):
            log.warning("%s failed, trying again: %s", service, first_line(error))

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(outages),
        wait=tenacity.wait_exponential(multiplier=0.2, max=5),
        before_sleep=report,
    )
