"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import math
import time
from types import TracebackType

from rich import progress

from hearsay.display.terminal import open_console
from hearsay_model.training import progress as training_progress

_SECONDS_BETWEEN_LINES = 10


class Progress(training_progress.Progress):
    """Shows one step at a time."""

    def __init__(self) -> None:
        self._console = open_console(stderr=True)
        self._in_terminal = self._console.is_terminal  # Each time, it would ask the system.
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[count]}"),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=not self._in_terminal,
        )
        self._task = self._bar.add_task("Starting", total=None, count="", left="")
        self._step, self._done = "Starting", 0
        self._total: int | None = None
        self._started = self._last_line = time.monotonic()

    def __enter__(self) -> "Progress":
        self._bar.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._in_terminal:
            self._bar.stop()

    def step(self, name: str, total: int | None = None) -> None:
        self._step, self._done, self._total = name, 0, total
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(name, total=total, count="", left="")
        self._started = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self._done += count
        text = f"{self._done:,}" if self._total is None else f"{self._done:,} of {self._total:,}"
        if self._in_terminal:
            self._bar.update(self._task, completed=self._done, count=text, left=self._left())
        elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self._console.print(", ".join(filter(None, (f"{self._step}: {text}", self._left()))))

    def _left(self) -> str:
        """Estimate the time that the step still needs, from its pace so far."""
        if not self._total or not 0 < self._done < self._total:
            return ""
        seconds = (time.monotonic() - self._started) * (self._total - self._done) / self._done
        amount = f"{seconds / 60:,.0f} min" if seconds >= 100 else f"{math.ceil(seconds)} s"
        return f"about {amount} left"

    def remaining(self, name: str, count: int) -> None:
        """Show a step that counts down. The first count is its total."""
        if name != self._step or self._total is None or count > self._total:
            self.step(name, count)
        self.advance((self._total or 0) - count - self._done)
