"""The early start of the model's imports. A command calls it before its own slow imports."""

import multiprocessing.forkserver
import os
import tempfile


def start_loading() -> None:
    """Start the process from which the scoring processes are forked."""
    # Or, since it starts as `python -c`, it would import from the user's current folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    multiprocessing.forkserver.set_forkserver_preload([f"{__package__}.preload"])
    # Its socket's path is limited to about 100 bytes, which TMPDIR alone can pass.
    usual, tempfile.tempdir = tempfile.tempdir, "/tmp"
    try:
        multiprocessing.forkserver.ensure_running()
    finally:
        tempfile.tempdir = usual
