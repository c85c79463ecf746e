"""The pool of processes that compute features and scores, so that Python can use several cores."""

import math
import multiprocessing
import os
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import TypeVar

import msgspec
from joblib import cpu_count
from more_itertools import map_reduce

from hearsay.records import WindowRecord
from hearsay.runners.embedded import process
from hearsay.runners.embedded.forkserver import start_loading
from hearsay.runtime import metrics
from hearsay.settings import Settings
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post

_MOST_PROCESSES = 4
"""More would only wait for the one process that reads and aggregates."""
_FIRST_THREADS = 100
"""These all go to one process, so a small run loads one model and alerts in a fixed order."""
_EXPECTED_AT_ONCE = 200
_MOST_EXPECTED = 20_000
"""This many sources fit well within a process's cache."""

T = TypeVar("T")


class ScoringPool:
    """The scoring processes. A thread always goes to the one that has its features cached."""

    def __init__(self, settings: Settings, bundle: Bundle) -> None:
        """Start the first process, which loads the model in the background."""
        start_loading()
        # Unlike `os.cpu_count`, joblib's heeds `taskset` and a container's limit.
        count = min(cores := cpu_count(), _MOST_PROCESSES)
        environment = {
            "HEARSAY_LEGS": os.environ.get("HEARSAY_LEGS", ""),
            "LOKY_MAX_CPU_COUNT": str(math.ceil(cores / count)),  # This sets the encoder's threads.
        }
        their_end, self._lifeline = multiprocessing.Pipe(duplex=False)
        setup = their_end, settings, bundle, environment
        context = multiprocessing.get_context("forkserver")
        self._shares = [
            _Share(ProcessPoolExecutor(1, context, process.start, setup)) for _ in range(count)
        ]
        self._shares[0].warm([])
        self._first_threads: set[str] = set()
        self._batches: deque[list[Future[None]]] = deque()

    def await_loading(self) -> None:
        """Block until every process has the model, or raise HearsayError if it is unusable."""
        for loading in [share.warm([]) for share in self._shares]:
            loading.result()

    def expect(self, source: Post) -> None:
        """Have a source measured ahead, if its process is idle before the source's window comes."""
        self._share_of(source.id).expect(source)

    def submit(self, windows: Sequence[WindowRecord]) -> None:
        """Start to score a batch."""
        parts = map_reduce(windows, lambda window: self._share_of(window.thread_id))
        self._batches.append(
            [share.call(process.score, msgspec.msgpack.encode(parts[share])) for share in parts]
        )

    def wait(self, leaving: int = 0) -> None:
        """Block until all but the latest batches are stored.

        A process's error is raised here, as is a HearsayError if one has died.
        """
        while len(self._batches) > leaving:
            for part in self._batches.popleft():
                part.result()

    def close(self) -> None:
        """End the processes at once. Whatever they had not scored is still due in Postgres."""
        self._lifeline.close()
        for share in self._shares:
            share.close()

    def _share_of(self, thread_id: str) -> "_Share":
        if len(self._first_threads) < _FIRST_THREADS:
            self._first_threads.add(thread_id)
        if thread_id in self._first_threads:
            return self._shares[0]
        return self._shares[zlib.crc32(thread_id.encode()) % len(self._shares)]


class _Share:
    """One process, which its first task starts, and a thread that hands it one task at a time.

    Without the thread, the first task would block until the process has its imports. Before
    Python 3.11.5, an executor also hangs if its process dies while a large task waits for it.
    """

    def __init__(self, executor: ProcessPoolExecutor) -> None:
        self._executor, self._thread = executor, ThreadPoolExecutor(1)
        self._expected: list[Post] = []
        self._room = _MOST_EXPECTED
        self._warming: Future[None] | None = None

    def call(self, task: Callable[[T], dict[str, metrics.Sample]], argument: T) -> Future[None]:
        def run() -> None:
            try:
                samples = self._executor.submit(task, argument).result()
            except (BrokenExecutor, EOFError) as error:
                raise HearsayError(
                    "a process that runs the model has ended, perhaps for lack of memory; "
                    "run the command again to score what is left"
                ) from error
            except OSError as error:  # A full disk is one.
                raise HearsayError(f"cannot run the model: {error}") from error
            for stage, sample in samples.items():
                metrics.add(stage, sample)

        return self._thread.submit(run)

    def warm(self, sources: list[Post]) -> Future[None]:
        self._warming = self.call(process.warm_cache, sources)
        return self._warming

    def expect(self, source: Post) -> None:
        if self._room:
            self._room -= 1
            self._expected.append(source)
        if self._warming:
            if not self._warming.done():
                return
            self._warming.result()  # An unusable model ends a long read early.
        if self._expected:
            self.warm(self._expected[-_EXPECTED_AT_ONCE:])
            del self._expected[-_EXPECTED_AT_ONCE:]

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._executor.shutdown()
