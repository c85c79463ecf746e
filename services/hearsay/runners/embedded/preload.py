"""The imports of the process from which the scoring processes are forked, which they share."""

import gc
import os
import signal
from contextlib import suppress

# A terminal or a service manager signals the whole group, and the command may still want scores.
for _number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
    signal.signal(_number, signal.SIG_IGN)
# The processes fill the cores already.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")


def _load() -> None:
    import hearsay.runners.embedded.process
    import hearsay.stages.scorer  # noqa: F401
    from hearsay_model.features.featurizer import load_dictionaries
    from hearsay_shared.errors import HearsayError

    with suppress(HearsayError):  # Each process meets it again, and can tell the command.
        load_dictionaries()


gc.disable()
_load()
gc.freeze()  # Or the collector would touch, and so copy, every shared page.
gc.set_threshold(50_000)
gc.enable()
