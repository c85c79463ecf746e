"""The process that starts the stack and restarts its workers. When it ends, so do they all."""

import logging
import os
import shlex
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen

from hearsay.settings import Settings, load_settings
from hearsay.stages.names import Stage
from hearsay.store.database import open_database
from hearsay_shared.errors import HearsayError
from stack.broker import broker, free_port
from stack.processes import last_line, running, worker_command

EXPORTS_FILE = "exports.sh"
"""The file of settings for a shell, which exists while the stack is ready."""

_READY_LINE = " is reading "
_RESTART_SECONDS = 2


def stack_folder(settings: Settings) -> Path:
    return settings.home / "stack"


def supervise(settings: Settings) -> None:
    folder = stack_folder(settings)
    with ExitStack() as cleanup:
        database = cleanup.enter_context(open_database(settings))
        address = cleanup.enter_context(broker(folder / "kafka", free_port(9092)))
        exports = {"HEARSAY_KAFKA": address, "HEARSAY_HOME": str(settings.home)}
        environment = {**os.environ, **exports}
        logs = {stage: folder / f"{stage}.log" for stage in Stage}

        def start(stage: Stage) -> Popen[bytes]:
            return cleanup.enter_context(running(worker_command(stage), logs[stage], environment))

        for log in logs.values():
            log.write_bytes(b"")
        workers = {stage: start(stage) for stage in Stage}
        for stage, process in workers.items():
            while _READY_LINE not in logs[stage].read_text(errors="replace"):
                if process.poll() is not None:
                    raise HearsayError(f"the {stage} worker failed: {last_line(logs[stage])}")
                time.sleep(0.1)

        if not settings.database_url:  # The user's own URL can hold a password.
            exports["HEARSAY_DATABASE_URL"] = database.url.render_as_string()
        draft = folder / f"{EXPORTS_FILE}.new"
        draft.write_text("".join(f"export {k}={shlex.quote(v)}\n" for k, v in exports.items()))
        cleanup.callback(draft.replace(folder / EXPORTS_FILE).unlink)

        while True:
            time.sleep(_RESTART_SECONDS)
            for stage, process in workers.items():
                if process.poll() is not None:
                    print(f"Restarting the {stage} worker; see {logs[stage]}", flush=True)
                    workers[stage] = start(stage)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    try:
        supervise(load_settings())
    except HearsayError as error:
        sys.exit(str(error))
