"""The commands `python -m stack start` and `python -m stack stop`, which `make` calls."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from hearsay.settings import load_settings
from hearsay.store.server.embedded import SCRATCH_PREFIX
from hearsay_shared.errors import HearsayError
from stack.processes import last_line, spawn
from stack.supervisor import EXPORTS_FILE, stack_folder

_SUPERVISOR = "stack.supervisor"
_PID_FILE = "supervisor.pid"


def start(folder: Path) -> None:
    """Start the stack. Only its settings go to standard output, for a shell to `eval`."""
    log = folder / "supervisor.log"
    if not _find_supervisor(folder):
        print("Starting Kafka, Postgres and the workers...", file=sys.stderr)
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        environment = dict(os.environ)
        # A shell can still hold the address that an earlier stack printed.
        if SCRATCH_PREFIX in environment.get("HEARSAY_DATABASE_URL", ""):
            del environment["HEARSAY_DATABASE_URL"]
        (folder / EXPORTS_FILE).unlink(missing_ok=True)
        log.write_bytes(b"")
        command = [sys.executable, "-m", _SUPERVISOR, str(folder)]
        process = spawn(command, log, env=environment, start_new_session=True)
        (folder / _PID_FILE).write_text(str(process.pid))
    while not (folder / EXPORTS_FILE).exists():
        time.sleep(0.2)
        if not _find_supervisor(folder):
            raise HearsayError(last_line(log))
    print(f"Running, with logs in {folder}. Stop it with `make stack-stop`.", file=sys.stderr)
    print((folder / EXPORTS_FILE).read_text(), end="")


def stop(folder: Path) -> None:
    if not (supervisor := _find_supervisor(folder)):
        print(f"No stack is running in {folder}.", file=sys.stderr)
        return
    supervisor.terminate()
    while _find_supervisor(folder):
        time.sleep(0.2)
    print("Stopped, with its data kept. Unset the settings that it printed.", file=sys.stderr)


def _find_supervisor(folder: Path) -> psutil.Process | None:
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        process = psutil.Process(int((folder / _PID_FILE).read_text()))
        if process.cmdline()[-2:] == [_SUPERVISOR, str(folder)]:
            return process
    return None


if __name__ == "__main__":
    if sys.argv[1:] not in (["start"], ["stop"]):
        sys.exit("usage: python -m stack start|stop")
    try:
        (start if sys.argv[1] == "start" else stop)(stack_folder(load_settings()))
    except HearsayError as error:
        sys.exit(f"stack: {error}")
