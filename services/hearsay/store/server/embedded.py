"""The embedded Postgres server: the first command starts it, and the last one stops it."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock

from hearsay.store.server.programs import Installation, find_installation
from hearsay_shared.errors import HearsayError

USER = "hearsay"
DATABASE = "postgres"
SCRATCH_PREFIX = "hearsay-postgres-"
_TIMEOUT_SECONDS = 600
QUIET_LOG = {
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}
"""A failed statement, its details and its error can all quote a post, so the log gets none."""
_SETTINGS = (
    *("listen_addresses=", "timezone=UTC", "log_checkpoints=off"),
    "jit=off",  # Compiling takes longer than the queries on the explanation views.
    *(f"{name}={value}" for name, value in QUIET_LOG.items()),
)


class _Postmaster(NamedTuple):
    pid: int
    socket_folder: Path
    ready: bool

    @property
    def keep_file(self) -> Path:
        return self.socket_folder.with_name("keep-running")


class EmbeddedServer:
    """A private Postgres under a home folder. It listens only on a socket in a private folder.

    Two file locks order the commands. Each holds a shared lock on `users` while it lives, and an
    exclusive one on `control` while it starts or stops the server. The system releases both
    when a command is killed, so the next one adopts the server.
    """

    def __init__(self, home: Path) -> None:
        self._cluster = home / "postgres"
        self._log = home / "postgres.log"
        self._pid_file = self._cluster / "postmaster.pid"
        self._control = FileLock(home / "postgres-control.lock")
        self._child: subprocess.Popen[bytes] | None = None
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._users = (home / "postgres-users.lock").open("a")
            with self._control:
                fcntl.flock(self._users, fcntl.LOCK_SH)  # filelock has no shared flock.
        except OSError as error:
            raise HearsayError(f"cannot use {home} as HEARSAY_HOME: {error.strerror}") from error

    def socket_folder(self) -> Path:
        """Return the folder of the server's socket, and start the server if it isn't running."""
        try:
            with self._control:
                running = self._wait_until_settled()
                return running.socket_folder if running else self._start()
        except OSError as error:
            raise HearsayError(f"cannot start the embedded database: {error}") from error

    def keep_running(self, keep: bool) -> None:
        """Set whether the running server outlasts the last command, for other programs to use."""
        with self._control:
            if (running := self._wait_until_settled()) and keep:
                running.keep_file.touch()
            elif running:
                running.keep_file.unlink(missing_ok=True)

    def close(self) -> None:
        with self._control, self._users:
            try:
                fcntl.flock(self._users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                running = self._postmaster()
            except (BlockingIOError, PermissionError):
                return  # Another command still needs the server, or it isn't ours to stop.
            if running and not running.keep_file.exists():
                os.kill(running.pid, signal.SIGINT)  # Postgres's "fast" shutdown.
                deadline = time.monotonic() + _TIMEOUT_SECONDS
                while self._postmaster() and time.monotonic() < deadline:
                    time.sleep(0.01)
                if self._child:
                    self._child.wait()
                if running.socket_folder.parent.name.startswith(SCRATCH_PREFIX):
                    shutil.rmtree(running.socket_folder.parent, ignore_errors=True)

    def _postmaster(self) -> _Postmaster | None:
        try:
            lines = self._pid_file.read_text().splitlines()
            process = psutil.Process(int(lines[0]))
            # The id can belong to another process after a reboot, or in a copied home folder.
            if process.status() == psutil.STATUS_ZOMBIE or self._tag not in process.cmdline():
                return None
        except (FileNotFoundError, IndexError, ValueError, psutil.Error):
            return None
        ready = len(lines) > 7 and lines[7].strip() == "ready"
        return _Postmaster(process.pid, Path(lines[4] if len(lines) > 4 else ""), ready)

    @property
    def _tag(self) -> str:
        """A setting on the server's command line that names this very folder, even if it moves."""
        folder = self._cluster.stat()
        return f"hearsay.folder={folder.st_dev}-{folder.st_ino}"

    def _wait_until_settled(self) -> _Postmaster | None:
        """Wait out a start or a stop that a killed command left unfinished."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while (running := self._postmaster()) and not running.ready:
            if time.monotonic() > deadline:
                raise HearsayError(f"the embedded database is stuck; see {self._log}")
            time.sleep(0.01)
        return running

    def _start(self) -> Path:
        # This is not under the home folder, since a socket's path is limited to about 100 bytes.
        scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir="/tmp"))
        try:
            scratch.chmod(0o711)
            self._renew_log()
            postgres = find_installation(self._cluster, scratch)
            if not self._cluster.exists():
                self._create(postgres)
            (sockets := scratch / "socket").mkdir(mode=0o700)
            postgres.hand_over(sockets)
            self._clear_stale_pid_file()
            settings = (f"unix_socket_directories={sockets}", *_SETTINGS, self._tag)
            options = [part for setting in settings for part in ("-c", setting)]
            self._child = postgres.start("postgres", *options, cluster=self._cluster, log=self._log)
        except BaseException:
            shutil.rmtree(scratch, ignore_errors=True)
            raise
        while not self._wait_until_settled():
            if self._child.poll() is not None:
                shutil.rmtree(scratch, ignore_errors=True)
                raise self._failure()
            time.sleep(0.01)
        return sockets

    def _renew_log(self) -> None:
        """Start an empty, private log, unless this one tells how the last run crashed."""
        if not self._pid_file.exists():
            self._log.unlink(missing_ok=True)
        self._log.touch(mode=0o600)

    def _failure(self) -> HearsayError:
        lines = self._log.read_text(errors="replace").splitlines()[-10:]
        faults = [line for line in lines if re.search("FATAL|PANIC|error", line)] or lines or [""]
        return HearsayError(f"cannot start the embedded database: {faults[-1]} (see {self._log})")

    def _clear_stale_pid_file(self) -> None:
        """Remove a dead server's pid file, or Postgres mistakes a process with that id for it."""
        try:
            process = psutil.Process(int(self._pid_file.read_text().partition("\n")[0]))
            stale = process.status() == psutil.STATUS_ZOMBIE or process.name() != "postgres"
        except FileNotFoundError:
            return
        except (ValueError, psutil.NoSuchProcess):  # The new server could get the same id.
            stale = True
        if stale:
            self._pid_file.unlink()

    def _create(self, postgres: Installation) -> None:
        """Build the cluster in a draft folder, so that an interruption leaves no half of one."""
        draft = self._cluster.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        postgres.hand_over(draft)
        options = (f"--username={USER}", "--auth=trust", "--encoding=UTF8", "--locale=C")
        if postgres.start("initdb", *options, cluster=draft, log=self._log).wait():
            raise self._failure()
        draft.rename(self._cluster)
