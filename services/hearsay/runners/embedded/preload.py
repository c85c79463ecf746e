"""Imported only by the process from which the model's copies are forked, so they share all this."""

import gc
import os
import signal
from contextlib import suppress

# A terminal or a service manager signals the whole group, and the command may still want scores.
for _number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
    signal.signal(_number, signal.SIG_IGN)
# The copies fill the cores already.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")


def _load() -> None:
    import hearsay.runners.embedded.process  # noqa: F401
    import hearsay_model.predict  # noqa: F401
    from hearsay_model.features.featurizer import load_dictionaries
    from hearsay_shared.errors import HearsayError

    with suppress(HearsayError):  # Each copy meets it again, and can tell the command.
        load_dictionaries()


gc.disable()
_load()
gc.freeze()  # Or the collector would touch, and so copy, every shared page.
gc.set_threshold(50_000)
gc.enable()
