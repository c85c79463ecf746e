"""`make chaos`."""

import argparse
import logging
import shutil
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from chaos import embedded, on_kafka
from chaos.run import run
from hearsay_shared.errors import HearsayError

RESUME_SECONDS = 30
REPEATS = 4


def main() -> None:
    parser = argparse.ArgumentParser(
        description=f"Each seed gets each fault once, and the quick ones {REPEATS} times."
    )
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--runner", choices=("kafka", "embedded"), default="kafka")
    parser.add_argument("--fault", action="append", help="only this one")
    parser.add_argument("--sabotage", action="store_true", help="commit before writing; must fail")
    arguments = parser.parse_args()
    open_rig: Any = partial(on_kafka.KafkaRig, sabotage=arguments.sabotage)
    faults: dict[str, Any] = on_kafka.FAULTS
    quick = on_kafka.QUICK
    if arguments.runner == "embedded":
        open_rig, faults, quick = embedded.EmbeddedRig, embedded.FAULTS, embedded.QUICK
    if unknown := set(arguments.fault or ()) - faults.keys():
        parser.error(f"there is no fault {min(unknown)!r}; choose from {', '.join(faults)}")
    names = arguments.fault or [*faults, *quick * (REPEATS - 1)]
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup, no worker could be hung up.
    logging.disable(logging.CRITICAL)  # Our own clients would report each outage that we cause.
    for seed in arguments.seeds:
        folder = Path(tempfile.mkdtemp(prefix="hearsay-chaos-"))
        outcome = run(open_rig, faults, names, folder, seed)
        slowest = max(outcome.resumed_after)
        print(
            f"seed {seed}: {len(outcome.resumed_after)} faults, {outcome.messages:,} records, "
            f"scores within {outcome.score_gap:.0e}, scoring again within {slowest:.1f} s",
            *outcome.problems,
            sep="\n  ",
        )
        if arguments.sabotage != bool(outcome.problems) or slowest > RESUME_SECONDS:
            sys.exit(f"Not as it should be. The logs are in {folder}")
        shutil.rmtree(folder)
    print("The sabotage was caught." if arguments.sabotage else "Nothing was lost or repeated.")


if __name__ == "__main__":
    try:
        main()
    except HearsayError as error:
        sys.exit(str(error))
