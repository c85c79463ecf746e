"""Time a whole `hearsay replay` into an empty database, and watch its memory.

    python benchmarks/replay.py PATH [--kafka]

With --kafka it replays on both runners, and compares their final scores.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

HEARSAY = [sys.executable, "-m", "hearsay"]
STACK = [sys.executable, "-m", "stack"]
Environment = dict[str, str]


@contextmanager
def empty_home() -> Iterator[Environment]:
    replaced = ("HEARSAY_KAFKA", "HEARSAY_DATABASE_URL")
    kept = {name: value for name, value in os.environ.items() if name not in replaced}
    with tempfile.TemporaryDirectory(prefix="hearsay-benchmark-") as home:
        yield kept | {"HEARSAY_HOME": home, "PYTHONPATH": str(Path(__file__).parents[1] / "deploy")}


@contextmanager
def stack(environment: Environment) -> Iterator[Environment]:
    try:
        exports = subprocess.check_output([*STACK, "start"], env=environment, text=True)
        settings = (shlex.split(line)[1].split("=", 1) for line in exports.splitlines())
        yield environment | dict(settings)
    finally:
        subprocess.run([*STACK, "stop"], env=environment, check=True)


def memory(roots: list[psutil.Process]) -> int:
    """Proportional set size, which counts a page once however many processes share it."""
    total = 0
    for root in roots:
        with suppress(psutil.Error):
            for process in (root, *root.children(recursive=True)):
                total += process.memory_full_info().pss
    return total


def measure(name: str, path: str, environment: Environment) -> dict[str, float]:
    """Print the figures of one replay, and give its final scores."""
    supervisor = Path(environment["HEARSAY_HOME"], "stack", "supervisor.pid")
    services = [psutil.Process(int(supervisor.read_text()))] if supervisor.exists() else []
    started, peak = time.monotonic(), 0
    replay = psutil.Popen([*HEARSAY, "replay", path], env=environment, stdout=subprocess.DEVNULL)
    while replay.poll() is None:
        peak = max(peak, memory([replay, *services]))
        with suppress(psutil.TimeoutExpired):
            replay.wait(1)
    seconds = time.monotonic() - started
    if replay.returncode:
        sys.exit(replay.returncode)

    query = """
        SELECT (SELECT count(*) FROM posts) AS posts, (SELECT count(*) FROM scores) AS scores,
               json_object_agg(thread_id, p_rumor) AS latest FROM thread_scores
    """
    answer = subprocess.check_output([*HEARSAY, "sql", query, "--format=json"], env=environment)
    [found] = json.loads(answer)
    print(
        f"{name}: {found['posts']:,} posts, {len(found['latest']):,} threads and "
        f"{found['scores']:,} scores in {seconds:.0f} s ({found['posts'] / seconds:,.0f} posts/s); "
        f"peak memory {peak / 1e9:.2f} GB"
    )
    return dict(found["latest"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--kafka", action="store_true")
    arguments = parser.parse_args()
    with empty_home() as environment:
        embedded = measure("embedded", arguments.path, environment)
    if arguments.kafka:
        with empty_home() as home, stack(home) as environment:
            kafka = measure("kafka", arguments.path, environment)
        difference = max(abs(embedded[key] - kafka[key]) for key in embedded.keys() | kafka.keys())
        print(f"largest difference between the runners' final scores: {difference:.1e}")


if __name__ == "__main__":
    main()
