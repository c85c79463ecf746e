"""Threads whose failure reaches the main thread."""

import threading
import time
from collections.abc import Callable
from typing import Self

_JOIN_SECONDS = 3


class Background:
    """A group of threads. The block's end raises the first error that any of them met.

    An error also sets `interrupt`, so that a main loop which waits for that event ends.
    """

    def __init__(self, interrupt: threading.Event | None = None) -> None:
        self.stopped = threading.Event()
        self._interrupt = interrupt or threading.Event()
        self._threads: list[threading.Thread] = []
        self._errors: list[Exception] = []

    def start(self, work: Callable[[], object]) -> None:
        """Run `work` in a new thread. It should return once `stopped` is set."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._errors.append(error)
                self._interrupt.set()

        self._threads.append(thread := threading.Thread(target=guarded, daemon=True))
        thread.start()

    def repeat(self, step: Callable[[], object], seconds: float) -> None:
        """Run `step` until stopped. Pause after each call, unless it returned a true value."""

        def loop() -> None:
            while not self.stopped.is_set():
                if not step():
                    self.stopped.wait(seconds)

        self.start(loop)

    def check(self) -> None:
        if self._errors:
            raise self._errors[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        """Stop the threads. One that is stuck on a service does not hold up the exit."""
        self.stopped.set()
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if failure is None:
            self.check()
