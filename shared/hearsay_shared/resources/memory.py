"""A guard that refuses input while there is still memory left to say so."""

import resource
import time
from contextlib import suppress
from pathlib import Path

import psutil

from hearsay_shared.errors import HearsayError

_CHECK_SECONDS = 0.05
_ALWAYS_ALLOWED_BYTES = 100_000_000
_LEAST_SPARE_BYTES = 300_000_000
_CONTAINER = Path("/sys/fs/cgroup")


class MemoryGuard:
    """A check on how much this process has grown since the guard was made."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._start, self._next_check = self._process.memory_info().rss, 0.0

    def check(self) -> None:
        """Raise HearsayError unless a quarter of the growth is still free, for the work to come."""
        if (now := time.monotonic()) < self._next_check:
            return
        self._next_check = now + _CHECK_SECONDS
        grown = self._process.memory_info().rss - self._start
        if grown > _ALWAYS_ALLOWED_BYTES and spare_bytes() < max(grown / 4, _LEAST_SPARE_BYTES):
            raise HearsayError(
                f"the input does not fit in memory: {grown // 10**6:,} MB of it nearly fill what "
                "is free; split it"
            )


def spare_bytes() -> int:
    """Return how much more the machine, the container and the process's own limits allow."""
    used, spare = psutil.Process().memory_info(), [psutil.virtual_memory().available]
    limits = {resource.RLIMIT_DATA: getattr(used, "data", used.rss), resource.RLIMIT_AS: used.vms}
    for name, taken in limits.items():
        if (limit := resource.getrlimit(name)[0]) != resource.RLIM_INFINITY:
            spare.append(limit - taken)
    with suppress(OSError, ValueError, KeyError):  # There is no container, or it has no limit.
        counts = dict(map(str.split, (_CONTAINER / "memory.stat").read_text().splitlines()))
        spare.append(int((_CONTAINER / "memory.max").read_text()) - int(counts["anon"]))
    return min(spare)
