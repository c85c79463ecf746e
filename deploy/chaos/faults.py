"""Each fault returns when it has ended."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice

import msgspec

from chaos.compare import differences, rows
from chaos.rig import Rig
from chaos.story import changes
from hearsay.runners.kafka.topics import SESSION_SECONDS
from hearsay.stages.names import PIPELINE, Stage
from hearsay.store.database import open_database
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post

POSTGRES_DOWN_SECONDS = 30


def kill(stage: Stage, rig: Rig) -> None:
    rig.workers[stage].kill()
    rig.workers[stage].wait()
    rig.workers[stage] = rig.start(stage)


def freeze(stage: Stage, rig: Rig) -> None:
    """It wakes with a stale batch, after a copy has taken over. The copy then leaves."""
    frozen = rig.workers[stage]
    frozen.send_signal(signal.SIGSTOP)
    try:
        frozen_at, copy = time.monotonic(), rig.start_copy(stage)
        time.sleep(max(frozen_at + SESSION_SECONDS - time.monotonic(), 0))
        rig.probe()
    finally:
        frozen.send_signal(signal.SIGCONT)
    time.sleep(2)
    copy.terminate()
    copy.wait()


def hand_over(stage: Stage, rig: Rig) -> None:
    """A copy joins, both share the partitions, and the first one leaves."""
    copy = rig.start_copy(stage)
    time.sleep(3)
    rig.probe()
    old, rig.workers[stage] = rig.workers[stage], copy
    old.terminate()
    old.wait()


def restart_broker(rig: Rig) -> None:
    rig.stop_broker()
    rig.start_broker()


def stop_postgres(rig: Rig) -> None:
    rig.postgres.stop()
    time.sleep(POSTGRES_DOWN_SECONDS)
    rig.postgres.start()


def kill_a_replay(rig: Rig) -> None:
    """An embedded one, in databases of its own. It is killed with posts stored and not scored."""
    file = rig.folder / "posts.jsonl"
    posts = [each for each in islice(changes(len(rig.sent)), 700) if isinstance(each, Post)]
    records = (
        msgspec.to_builtins(each) | ({"thread_id": None} if each.loose else {}) for each in posts
    )
    file.write_text("".join(f"{json.dumps(each)}\n" for each in records) + "broken\n")

    def replay(database: str, *options: str) -> subprocess.Popen[bytes]:
        settings = {"HEARSAY_DATABASE_URL": rig.postgres.url(database), "HEARSAY_KAFKA": ""}
        command = [sys.executable, "-m", "hearsay", "replay", str(file), *options]
        return subprocess.Popen(
            command,
            env=rig.environment | settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    names = [f"{each}_{len(rig.sent)}" for each in ("killed", "whole")]
    for name in names:
        rig.postgres.create(name)
    with (
        open_database(rig.settings(names[0])) as killed,
        open_database(rig.settings(names[1])) as whole,
    ):
        with replay(names[0], "--speed", "40") as first:
            rig.wait_for(lambda: rows(killed, "SELECT 1 FROM due_threads"), "the replay")
            first.kill()
        if any(replay(name).wait() for name in names):
            raise HearsayError("an embedded replay failed")
        if found := differences(killed, whole):
            raise HearsayError(f"a replay that was killed and run again differs: {found[0]}")


FAULTS: dict[str, Callable[[Rig], None]] = {
    **{f"kill {stage}": partial(kill, stage) for stage in Stage},
    **{f"freeze {stage}": partial(freeze, stage) for stage in PIPELINE},
    **{f"hand over {stage}": partial(hand_over, stage) for stage in PIPELINE},
    "restart the broker": restart_broker,
    "stop Postgres": stop_postgres,
    "kill a replay": kill_a_replay,
}
