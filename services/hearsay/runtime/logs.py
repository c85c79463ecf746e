"""A worker's log, which has one JSON object on each line, or plain lines in a terminal."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from hearsay_shared.errors import HearsayError

log = logging.getLogger(__name__)

_REPEAT_SECONDS = 10


class _RepeatFilter(logging.Filter):
    """A filter that drops libraries' repeats. In an outage, Kafka's clients flood the log."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.partition(".")[0] == "hearsay":
            return True
        place, now = (record.pathname, record.lineno), time.monotonic()
        if now < self._last.get(place, -_REPEAT_SECONDS) + _REPEAT_SECONDS:
            return False
        self._last[place] = now
        return True


@contextmanager
def structured(**context: str) -> Iterator[None]:
    """Write a worker's log within the block. On a bug, log it and exit with status 1."""
    handler = logging.StreamHandler()
    handler.addFilter(_RepeatFilter())
    as_text = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    as_json = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.processors.TimeStamper(fmt="iso", utc=True),
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.stdlib.ExtraAdder(),
                lambda _logger, _method, event: {**event, **context},
            ],
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                *([as_text] if sys.stderr.isatty() else as_json),
            ],
        )
    )
    root = logging.getLogger()
    usual, root.handlers = root.handlers, [handler]
    logging.getLogger("hearsay").setLevel(logging.INFO)
    try:
        yield
    except HearsayError:
        raise
    except Exception:
        log.exception("A fault has ended the worker")
        sys.exit(1)
    finally:
        root.handlers = usual
