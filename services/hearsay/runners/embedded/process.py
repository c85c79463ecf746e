"""A process that runs a copy of the model: the feature worker's and the scorer's arithmetic.

The command imports this too, so it loads torch only inside the process.
"""

import multiprocessing
import multiprocessing.forkserver
import os
import tempfile
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import msgspec
from msgspec import Struct

from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError, first_line
from hearsay_shared.scores import FlatScore
from hearsay_shared.threads import Window


class Task(Struct):
    windows: list[Window]
    score: bool = True
    """If not, their features are only cached."""


class Answer(Struct):
    scores: list[FlatScore] = []
    feature_seconds: float = 0
    network_seconds: float = 0
    error: str | None = None
    """The model cannot be used at all."""
    fault: str | None = None
    """The model failed on this task, and can take the next."""


def start_loading() -> None:
    """Start the process from which the copies are forked. It needs seconds for its imports."""
    # Or, since it starts as `python -c`, it would import from the user's current folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    multiprocessing.forkserver.set_forkserver_preload([f"{__package__}.preload"])
    # Its socket's path is limited to about 100 bytes, which TMPDIR alone can pass.
    usual, tempfile.tempdir = tempfile.tempdir, "/tmp"
    try:
        multiprocessing.forkserver.ensure_running()
    finally:
        tempfile.tempdir = usual


def new_process(pipe: Connection, bundle: Bundle, device: str, cores: int) -> BaseProcess:
    start_loading()
    legs = os.environ.get("HEARSAY_LEGS", "")
    # The second sets what `usable_cores` finds, and so the encoder's threads.
    settings = {"HEARSAY_LEGS": legs, "LOKY_MAX_CPU_COUNT": str(cores)}
    arguments = pipe, bundle, device, settings
    return multiprocessing.get_context("forkserver").Process(target=_serve, args=arguments)


def _serve(pipe: Connection, bundle: Bundle, device: str, settings: dict[str, str]) -> None:
    """Give an `Answer` to each `Task` until the command is gone, however it ends."""
    os.environ.update(settings)
    with suppress(EOFError, ConnectionError):
        try:
            _work(pipe, bundle, device)
        except (HearsayError, OSError) as error:  # A full disk is an OSError.
            while True:
                pipe.send_bytes(msgspec.msgpack.encode(Answer(error=str(error))))
                pipe.recv_bytes()


def _work(pipe: Connection, bundle: Bundle, device: str) -> None:
    from hearsay_model.features.featurizer import Featurizer
    from hearsay_model.predict import Predictor

    predictor, featurizer = Predictor(bundle, device), Featurizer.for_bundle(bundle, device)
    while True:
        task = msgspec.msgpack.decode(pipe.recv_bytes(), type=Task)
        started = time.process_time()
        try:
            features = featurizer.featurize(task.windows)
            measured = time.process_time()
            scores = predictor.predict_flat(features) if task.score else []
            answer = Answer(scores, measured - started, time.process_time() - measured)
        except HearsayError:
            raise
        except Exception as error:  # Working ahead can fail in silence: the window comes again.
            summary = f"{type(error).__name__}: {first_line(error)}\n{traceback.format_exc()}"
            answer = Answer(fault=summary if task.score else None)
        pipe.send_bytes(msgspec.msgpack.encode(answer))
