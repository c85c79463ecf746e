"""A clean stop on Ctrl-C, SIGTERM, or the closing of the terminal."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 20


def ending_signals() -> list[signal.Signals]:
    """Return the signals beside Ctrl-C that ask for an end, less any ignored, as under `nohup`."""
    others = (signal.SIGHUP, signal.SIGQUIT)
    return [signal.SIGTERM, *(each for each in others if signal.getsignal(each) != signal.SIG_IGN)]


@contextmanager
def until_signaled(stop: threading.Event | None = None) -> Iterator[threading.Event]:
    """Set the event at the first signal. A second signal ends the process as usual.

    A timer sends that second signal after GRACE_SECONDS, since work can hang on a dead service.
    """
    stop = stop or threading.Event()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, *ending_signals())}
    insist = threading.Timer(
        GRACE_SECONDS, signal.pthread_kill, [threading.get_ident(), signal.SIGTERM]
    )
    insist.daemon = True

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def ask(*_: object) -> None:
        restore()
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # A terminal and its shell each send one.
        stop.set()
        insist.start()

    for number in usual:
        signal.signal(number, ask)
    try:
        yield stop
    finally:
        insist.cancel()
        restore()
