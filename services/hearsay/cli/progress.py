"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import math
import time
from collections.abc import Sequence
from typing import Self, TextIO

from rich import progress

from hearsay.display.terminal import counted, open_console, printable
from hearsay_model.training import progress as training_progress
from hearsay_shared.datasets.dataset import Dataset

_SECONDS_BETWEEN_LINES = 10


class Progress(training_progress.Progress):
    """A display of how far the current step has come."""

    def __init__(self) -> None:
        console = open_console(stderr=True)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[count]}"),
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        self._last_line = time.monotonic()
        self.step("Starting")

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def step(self, name: str, total: int | None = None) -> None:
        for finished in self._bar.task_ids:
            self._bar.remove_task(finished)
        self._bar.add_task(name, total=total, count="")
        [self._task] = self._bar.tasks

    def advance(self, count: int = 1) -> None:
        self._task.completed += count
        if not self._bar.disable:
            self._bar.update(self._task.id, count=self._count())
        elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self._bar.console.print(f"{self._task.description}: {self._count()}")

    def remaining(self, name: str, count: int) -> None:
        """Show a step that counts down. The first count is its total."""
        if name != self._task.description or self._task.total is None or count > self._task.total:
            self.step(name, count)
        self.advance(int(self._task.remaining or 0) - count)

    def _count(self) -> str:
        """Say how much is done, and estimate the time left from the pace so far."""
        done, total = self._task.completed, self._task.total
        text = f"{done:,}" if total is None else f"{done:,} of {total:,}"
        if not total or not 0 < done < total:
            return text
        seconds = (self._task.elapsed or 0) * (total - done) / done
        left = f"{seconds / 60:,.0f} min" if seconds >= 100 else f"{math.ceil(seconds)} s"
        return f"{text}, about {left} left"


def print_left_out(datasets: Sequence[Dataset], file: TextIO | None = None) -> None:
    """Say how many broken records the reading left out, and show one."""
    if letters := [letter for dataset in datasets for letter in dataset.dead_letters]:
        broken, first = counted(len(letters), "broken record"), letters[0]
        print(printable(f"Left out {broken}, such as {first.location}: {first.reason}"), file=file)
