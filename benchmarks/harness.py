"""The parts that the benchmarks share: an empty deployment, and a measured replay."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from hearsay.settings import Settings
from hearsay.stages.names import Stage
from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.posts import Post, posting_order

HEARSAY = [sys.executable, "-m", "hearsay"]
STACK = [sys.executable, "-m", "stack"]
Environment = dict[str, str]

_STORED = """
    SELECT (SELECT count(*) FROM posts) AS posts, (SELECT count(*) FROM scores) AS scores,
           pg_database_size(current_database()) AS database_bytes,
           (SELECT json_object_agg(thread_id, p_rumor) FROM thread_scores) AS latest,
           (SELECT json_object_agg(stage, seconds) FROM (
                SELECT stage, sum(cpu_seconds) AS seconds FROM pipeline_samples GROUP BY stage
           ) AS sums) AS stage_seconds
"""


@contextmanager
def empty_home() -> Iterator[Environment]:
    """Yield an environment with a temporary HEARSAY_HOME and default settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HEARSAY_")}
    with tempfile.TemporaryDirectory(prefix="hearsay-benchmark-") as home:
        yield kept | {"HEARSAY_HOME": home, "PYTHONPATH": str(Path(__file__).parents[1] / "deploy")}


@contextmanager
def stack(environment: Environment) -> Iterator[Environment]:
    """Run the local Kafka stack, and yield the environment that points to it."""
    try:
        exports = subprocess.check_output([*STACK, "start"], env=environment, text=True)
        settings = (shlex.split(line)[1].split("=", 1) for line in exports.splitlines())
        yield environment | dict(settings)
    finally:
        subprocess.run([*STACK, "stop"], env=environment, check=True)


def settings_of(environment: Environment) -> Settings:
    """Return the settings for the environment's deployment, whatever this process's own say."""
    return Settings(
        home=Path(environment["HEARSAY_HOME"]),
        database_url=None,
        kafka=environment.get("HEARSAY_KAFKA"),
    )


def query(environment: Environment, text: str) -> list[dict[str, Any]]:
    answer = subprocess.check_output([*HEARSAY, "sql", text, "--format=json"], env=environment)
    return list(json.loads(answer))


def wait_for(check: Callable[[], object], what: str, seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(1)


def read_posts(path: Path) -> list[Post]:
    conversations = read_dataset([path]).conversations
    return sorted((post for each in conversations for post in each.posts), key=posting_order)


def write_plain(posts: Iterable[Post], environment: Environment) -> Path:
    """Write the posts as JSON Lines in HEARSAY_HOME, and return the file's path."""
    path = Path(environment["HEARSAY_HOME"], "posts.jsonl")
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(replace(post, url=None)) + b"\n" for post in posts)
    return path


@dataclass
class Replayed:
    """The measurements of one replay."""

    seconds: float
    peak_bytes: int
    process_seconds: Counter[str]
    """Processor time, by kind of process."""
    stage_seconds: dict[str, float]
    """The processor time of each stage's own work."""
    posts: int
    scores: int
    database_bytes: int
    latest: dict[str, float]
    """Each thread's final score."""

    @property
    def rate(self) -> float:
        return self.posts / self.seconds

    def __str__(self) -> str:
        return (
            f"{self.posts:,} posts, {len(self.latest):,} threads and {self.scores:,} scores in "
            f"{self.seconds:.0f} s ({self.rate:,.0f} posts/s); "
            f"peak memory {self.peak_bytes / 1e9:.2f} GB"
        )


def replay(path: Path, environment: Environment) -> Replayed:
    """Measure a whole `hearsay replay`, with the memory and CPU time of any running stack."""
    supervisor = Path(environment["HEARSAY_HOME"], "stack", "supervisor.pid")
    roots = [psutil.Process(int(supervisor.read_text()))] if supervisor.exists() else []
    before = {process: _cpu_seconds(process) for process in _with_descendants(roots)}
    used, peak, started = {}, 0, time.monotonic()
    command = psutil.Popen(
        [*HEARSAY, "replay", str(path)], env=environment, stdout=subprocess.DEVNULL
    )
    while command.poll() is None:
        memory = 0
        for process in _with_descendants([command, *roots]):
            with suppress(psutil.Error):
                # The proportional set size counts a page once, however many processes share it.
                memory += process.memory_full_info().pss
                if process.cmdline():  # A process that is ending has none.
                    used[process] = _kind(process), _cpu_seconds(process) - before.get(process, 0)
        peak = max(peak, memory)
        with suppress(psutil.TimeoutExpired):
            command.wait(1)
    seconds = time.monotonic() - started
    if command.returncode:
        sys.exit(command.returncode)

    by_kind: Counter[str] = Counter()
    for kind, spent in used.values():
        by_kind.update({kind: spent})
    return Replayed(seconds, peak, by_kind, **query(environment, _STORED)[0])


def _with_descendants(roots: Iterable[psutil.Process]) -> list[psutil.Process]:
    family = []
    for root in roots:
        with suppress(psutil.Error):
            family += [root, *root.children(recursive=True)]
    return family


def _cpu_seconds(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return sum(process.cpu_times()[:2])
    return 0


def _kind(process: psutil.Process) -> str:
    words = process.cmdline() or [""]
    if words[-1] in tuple(Stage):
        return f"{words[-1]} worker"
    if "replay" in words:
        return "replay command"
    if "forkserver" in words[-1]:
        return "helper processes"
    return {"java": "Kafka", "postgres": "Postgres"}.get(process.name(), "other")
