"""One seed's run."""

import random
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from chaos.compare import differences, rows, score_gap
from chaos.faults import FAULTS
from chaos.rig import Rig
from hearsay.runners.kafka.offsets import Offsets
from hearsay.runners.kafka.topics import open_admin
from hearsay.runners.runner import open_runner
from hearsay.store.database import open_database
from hearsay.store.dead_letters import save_dead_letters
from hearsay_shared.errors import DeadLetter

_BUSY = """
    SELECT 1 FROM backlog WHERE due_threads + unreviewed_alerts + undelivered_messages > 0
"""


class Outcome(NamedTuple):
    problems: list[str]
    resumed_after: dict[str, float]
    messages: int
    score_gap: float


def run(folder: Path, seed: int, faults: Sequence[str], sabotage: bool = False) -> Outcome:
    chance, resumed_after = random.Random(seed), {}
    with ExitStack() as cleanup:
        rig = Rig(folder, seed, sabotage, cleanup)
        with rig.streaming():
            rig.probe()
            for name in chance.sample(faults, len(faults)):
                rig.send_bad_records()
                time.sleep(chance.random())
                FAULTS[name](rig)
                resumed_after[name] = rig.probe()
                print(
                    f"seed {seed}: {name}; scoring again after {resumed_after[name]:.1f} s",
                    flush=True,
                )

        with open_admin(rig.topics) as admin:
            offsets = Offsets(admin, rig.topics)
            rig.probe()
            rig.wait_for(
                lambda: not any(offsets.lags().values()) and not rows(rig.database, _BUSY),
                "the workers to catch up",
            )

        rig.postgres.create("calm")
        calm = cleanup.enter_context(open_database(settings := rig.settings("calm")))
        letters = [
            DeadLetter(stage, "", "", payload.encode()) for stage, payload in rig.bad_records
        ]
        calm.run(save_dead_letters, letters)
        with open_runner(settings, calm) as runner:
            runner.send(rig.sent)
            runner.finish([], lambda _: None)
        gap = score_gap(rig.database, calm)
        return Outcome(differences(rig.database, calm), resumed_after, len(rig.sent), gap)
