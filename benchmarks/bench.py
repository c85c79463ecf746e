"""Measure Hearsay's speed against the baseline, and its latency, memory and storage.

    python benchmarks/bench.py PHEME [--runs N] [--only PART ...]

Every part starts from an empty database, with the shipped model and default settings.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from joblib import cpu_count

from baseline import baseline_rate
from harness import HEARSAY, Replayed, empty_home, read_posts, replay, stack, write_plain
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from latency import latencies

PARTS = ("embedded", "kafka", "latency", "sources", "commands")
Figures = Iterator[tuple[str, float]]


def one_run(path: Path, posts: Sequence[Post], parts: Sequence[str]) -> Figures:
    finals = []
    for runner, services in (("embedded", nullcontext), ("kafka", stack)):
        if runner not in parts:
            continue
        baseline = baseline_rate(posts)
        with empty_home() as home, services(home) as environment:
            replayed = replay(path, environment)
        finals.append(replayed.latest)
        yield from _replay_figures(runner, replayed, baseline)
        if "latency" in parts:
            with empty_home() as home, services(home) as environment:
                delays = latencies(posts, replayed.rate / 2, environment)
            for share in (50, 95, 100):
                name = f"{runner}: at half that rate, {share}% of new threads scored within, s"
                yield name, float(np.percentile(delays, share))
    if len(finals) == 2:
        difference = max(abs(finals[0][key] - finals[1][key]) for key in finals[0] | finals[1])
        yield "largest difference between the runners' final scores", difference
    if "sources" in parts:
        sources = [post for post in posts if post.is_source]
        baseline = baseline_rate(sources)
        with empty_home() as environment:
            replayed = replay(write_plain(sources, environment), environment)
        yield from _replay_figures("sources alone", replayed, baseline)
    if "commands" in parts:
        yield from _command_figures()


def _replay_figures(name: str, replayed: Replayed, baseline: float) -> Figures:
    figures = {
        "baseline, posts/s": baseline,
        "whole command, s": replayed.seconds,
        "posts/s": replayed.rate,
        "times the baseline": replayed.rate / baseline,
        "scores": replayed.scores,
        "peak memory, GB": replayed.peak_bytes / 1e9,
        "stored bytes a post": replayed.database_bytes / replayed.posts,
        **{f"CPU in stage {key}, s": value for key, value in replayed.stage_seconds.items()},
        **{f"CPU of process {key}, s": value for key, value in replayed.process_seconds.items()},
    }
    return ((f"{name}: {label}", value) for label, value in figures.items())


def _command_figures() -> Figures:
    """Time three short commands. Each starts and stops Postgres, and the demo also creates it."""
    with empty_home() as environment:
        for words in (["demo"], ["explain", "demo-2"], ["sql", "SELECT * FROM thread_scores"]):
            started = time.monotonic()
            subprocess.check_output([*HEARSAY, *words], env=environment)
            yield f"hearsay {words[0]}, s", time.monotonic() - started


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    if "latency" in arguments.only and not {"embedded", "kafka"} & set(arguments.only):
        parser.error("latency needs a runner beside it: embedded or kafka")
    posts = read_posts(arguments.path)
    found = defaultdict(list)
    for run in range(1, arguments.runs + 1):
        for name, value in one_run(arguments.path, posts, arguments.only):
            print(f"Run {run}, {name}: {_number(value)}", file=sys.stderr, flush=True)
            found[name].append(value)
    print(f"{len(posts):,} posts on {cpu_count()} cores: the median, and each run")
    for name, values in found.items():
        runs = "  ".join(map(_number, values))
        print(f"{name:<72} {_number(statistics.median(values)):>8}   ({runs})")


if __name__ == "__main__":
    try:
        main()
    except HearsayError as error:
        sys.exit(f"bench: {error}")
