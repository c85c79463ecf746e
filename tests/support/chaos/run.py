"""One seed's run."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, TypeVar

from chaos.compare import differences, lost_messages, rows, score_gap
from chaos.rig import Rig
from hearsay.runners.factory import open_runner
from hearsay.store.dead_letters import save_dead_letters
from hearsay_shared.errors import DeadLetter

R = TypeVar("R", bound=Rig)

_BUSY = """
    SELECT 1 FROM backlog
    WHERE due_threads + unreviewed_alerts + held_messages + undelivered_messages > 0
"""


class Outcome(NamedTuple):
    problems: list[str]
    resumed_after: list[float]
    messages: int
    score_gap: float


def run(
    open_rig: Callable[[Path, int, ExitStack], R],
    faults: Mapping[str, Callable[[R], None]],
    names: Sequence[str],
    folder: Path,
    seed: int,
) -> Outcome:
    """Inject the named faults, in the seed's order, and compare the result with a calm run."""
    chance, resumed_after = random.Random(seed), []
    with ExitStack() as cleanup:
        rig = open_rig(folder, seed, cleanup)
        rig.probe()
        with rig.streaming():
            for name in chance.sample(names, len(names)):
                rig.send_bad_records()
                time.sleep(chance.random())
                faults[name](rig)
                resumed_after.append(rig.probe())
                print(
                    f"seed {seed}: {name}; scoring again after {resumed_after[-1]:.1f} s",
                    flush=True,
                )
        rig.probe()
        rig.wait_for(lambda: not (rig.is_behind() or rows(rig.database, _BUSY)), "the backlog")

        rig.postgres.create("calm")
        calm = rig.open("calm")
        letters = [
            DeadLetter(stage, "", "", payload.encode()) for stage, payload in rig.bad_records
        ]
        calm.run(save_dead_letters, letters)
        with open_runner(rig.settings("calm"), calm) as runner:
            runner.send(rig.sent)
            runner.finish([], lambda _: None)
        problems = differences(rig.database, calm) + lost_messages(rig.database, rig.receiver)
        return Outcome(problems, resumed_after, len(rig.sent), score_gap(rig.database, calm))
