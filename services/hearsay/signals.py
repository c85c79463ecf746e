"""A clean stop on Ctrl-C or SIGTERM."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 20


@contextmanager
def until_signaled() -> Iterator[threading.Event]:
    """The first signal sets the event. A second acts as usual, and comes by itself after a while,
    since work that waits for a service which is down would never finish."""
    stop = threading.Event()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    insist = threading.Timer(
        GRACE_SECONDS, signal.pthread_kill, [threading.get_ident(), signal.SIGTERM]
    )
    insist.daemon = True

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def ask(*_: object) -> None:
        restore()
        stop.set()
        insist.start()

    for number in usual:
        signal.signal(number, ask)
    try:
        yield stop
    finally:
        insist.cancel()
        restore()
