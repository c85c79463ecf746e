"""Copies of the model, each in a process of its own, so that Python can use several cores."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import msgspec

from hearsay.runners.embedded.process import Answer, Task, new_process
from hearsay.runtime import metrics
from hearsay.stages.names import Stage
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from hearsay_shared.resources.cores import usable_cores
from hearsay_shared.scores import FlatScore
from hearsay_shared.threads import Window, window_of

_MOST_COPIES = 4
"""More would only wait for the one process that reads and stores."""
_EXPECTED_AT_ONCE = 200
_MOST_EXPECTED = 20_000
"""Well within a copy's cache."""


class ModelError(Exception):
    """The model raised an exception in its own process."""


class ScoringPool:
    """They load in the background. A thread always goes to the same copy, which has its posts'
    features in its cache."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        count = min(cores := usable_cores(), _MOST_COPIES)
        self._copies = [_Copy(bundle, device, math.ceil(cores / count)) for _ in range(count)]

    def await_loading(self) -> None:
        """Raise HearsayError if the model is unusable."""
        for copy in self._copies:
            copy.loaded.result()

    def expect(self, source: Post) -> None:
        self._owner(source).expect(source)

    def submit(self, windows: Sequence[Window]) -> Callable[[], list[FlatScore]]:
        """Start on the windows. The function that this gives waits for their scores."""
        owners = [self._owner(window[0]) for window in windows]
        shares = defaultdict(list)
        for owner, window in zip(owners, windows, strict=True):
            shares[owner].append(window)
        futures = {owner: owner.ask(Task(share)) for owner, share in shares.items()}

        def wait() -> list[FlatScore]:
            scores = {owner: iter(future.result()) for owner, future in futures.items()}
            return [next(scores[owner]) for owner in owners]

        return wait

    def close(self) -> None:
        for copy in self._copies:
            copy.close()

    def _owner(self, source: Post) -> "_Copy":
        return self._copies[zlib.crc32(source.id.encode()) % len(self._copies)]


class _Copy:
    """A process, and a thread here that hands it one task after another."""

    def __init__(self, bundle: Bundle, device: str, cores: int) -> None:
        self._pipe, theirs = Pipe()
        self._process = new_process(theirs, bundle, device, cores)
        self._thread = ThreadPoolExecutor(1)
        self._started = self._thread.submit(self._start, theirs)
        self.loaded = self._latest = self.ask(Task([]))
        self._expected: list[Post] = []
        self._room = _MOST_EXPECTED

    def ask(self, task: Task) -> Future[list[FlatScore]]:
        return self._thread.submit(self._exchange, msgspec.msgpack.encode(task))

    def expect(self, source: Post) -> None:
        """Have it work ahead whenever it is idle. What it doesn't get to is simply done later."""
        if self._room:
            self._room -= 1
            self._expected.append(source)
        if self._latest.done() and self._expected:
            self._latest.result()
            windows = [window_of([each]) for each in self._expected[-_EXPECTED_AT_ONCE:]]
            del self._expected[-_EXPECTED_AT_ONCE:]
            self._latest = self.ask(Task(windows, score=False))

    def close(self) -> None:
        """It holds nothing that is not also due in Postgres."""
        if self._started.exception() is None:
            self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        self._pipe.close()

    def _start(self, theirs: Connection) -> None:
        with theirs:
            self._process.start()

    def _exchange(self, task: bytes) -> list[FlatScore]:
        try:
            self._started.result()
            self._pipe.send_bytes(task)
            answer = msgspec.msgpack.decode(self._pipe.recv_bytes(), type=Answer)
        except (EOFError, OSError) as error:
            raise HearsayError(
                "a process that runs the model has ended, perhaps for lack of memory; "
                "run the command again to score what is left"
            ) from error
        if answer.error:
            raise HearsayError(answer.error)
        if answer.fault:
            raise ModelError(answer.fault)
        metrics.add(Stage.FEATURES, metrics.Sample(len(answer.scores), answer.feature_seconds))
        metrics.add(Stage.SCORER, metrics.Sample(0, answer.network_seconds))
        return answer.scores
