"""The stack's child processes: starting them with a log, awaiting them and ending them."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, Popen, TimeoutExpired
from typing import Any

import tenacity

from hearsay_shared.errors import HearsayError

_START_SECONDS = 120
_STOP_SECONDS = 30


def spawn(command: Sequence[str], log: Path, **options: Any) -> Popen[bytes]:
    """Start a process that appends its output to the log. The options are Popen's."""
    with log.open("ab") as output:
        return Popen(command, stdin=DEVNULL, stdout=output, stderr=output, **options)


@contextmanager
def running(
    command: Sequence[str], log: Path, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Iterator[Popen[bytes]]:
    """Run a process until the block ends."""
    process = spawn(command, log, env=env, cwd=cwd)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        except TimeoutExpired:
            process.kill()
            process.wait()


def await_server(
    server: Popen[bytes], connect: Callable[[], Any], refusal: type[Exception], failure: str
) -> None:
    """Connect until a starting server answers. Raise `failure` if it exits or takes too long."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(refusal),
        wait=tenacity.wait_fixed(0.05),
        stop=lambda s: server.poll() is not None or (s.seconds_since_start or 0) > _START_SECONDS,
    )
    try:
        retrying(connect).close()
    except tenacity.RetryError as error:
        raise HearsayError(failure) from error


def worker_command(stage: str) -> list[str]:
    return [sys.executable, "-m", "hearsay", "worker", stage]


def last_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2]
