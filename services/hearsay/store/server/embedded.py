"""The server's life: the first command starts it, and the last one to leave stops it."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from hearsay.store.server.programs import Programs, find_programs, server_account
from hearsay_shared.errors import HearsayError

USER = "hearsay"
DATABASE = "postgres"
SCRATCH_PREFIX = "hearsay-postgres-"
_PATIENCE_SECONDS = 600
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


class EmbeddedServer:
    """A private Postgres under a home folder. It listens only on a socket in a private folder.

    Two file locks order the commands. Each holds a shared lock on `users` while it lives, and an
    exclusive one on `control` while it starts or stops the server. The system releases both
    when a command is killed, so the next one adopts the server.
    """

    def __init__(self, home: Path) -> None:
        self._home = home
        self._cluster = home / "postgres"
        self._log = home / "postgres.log"
        self._child: subprocess.Popen[bytes] | None = None
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._users = (home / "postgres-users.lock").open("a")
            with self._control():
                fcntl.flock(self._users, fcntl.LOCK_SH)
        except OSError as error:
            raise HearsayError(f"cannot use {home} as HEARSAY_HOME: {error.strerror}") from error

    def socket_folder(self) -> Path:
        """Where the server listens. This starts it if it isn't running."""
        try:
            with self._control():
                running = self._settled()
                return running.socket_folder if running else self._start()
        except OSError as error:
            raise HearsayError(f"cannot start the embedded database: {error}") from error

    def keep_running(self, keep: bool) -> None:
        """Whether this start of the server outlasts the last command, for other programs."""
        with self._control():
            if (running := self._settled()) and keep:
                _keep_file(running).touch()
            elif running:
                _keep_file(running).unlink(missing_ok=True)

    def close(self) -> None:
        with self._control(), self._users:
            try:
                fcntl.flock(self._users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                running = self._postmaster()
            except (BlockingIOError, PermissionError):
                return  # Another command still needs the server, or it isn't ours to stop.
            if running and not _keep_file(running).exists():
                os.kill(running.pid, signal.SIGINT)  # Postgres's "fast" shutdown.
                deadline = time.monotonic() + _PATIENCE_SECONDS
                while self._postmaster() and time.monotonic() < deadline:
                    time.sleep(0.01)
                if self._child:
                    self._child.wait()
                if running.socket_folder.parent.name.startswith(SCRATCH_PREFIX):
                    shutil.rmtree(running.socket_folder.parent, ignore_errors=True)

    @contextmanager
    def _control(self) -> Iterator[None]:
        with (self._home / "postgres-control.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _postmaster(self) -> _Postmaster | None:
        try:
            lines = (self._cluster / "postmaster.pid").read_text().splitlines()
            process = psutil.Process(int(lines[0]))
            if process.status() == psutil.STATUS_ZOMBIE or not self._is_server(process):
                return None
        except (FileNotFoundError, IndexError, ValueError, psutil.Error):
            return None
        ready = len(lines) > 7 and lines[7].strip() == "ready"
        return _Postmaster(process.pid, Path(lines[4] if len(lines) > 4 else ""), ready)

    def _is_server(self, process: psutil.Process) -> bool:
        """The id can belong to another process after a reboot, or in a copied home folder."""
        return self._tag in process.cmdline()

    @property
    def _tag(self) -> str:
        """A setting on the server's command line that names this very folder, even if it moves."""
        folder = self._cluster.stat()
        return f"hearsay.folder={folder.st_dev}-{folder.st_ino}"

    def _settled(self) -> _Postmaster | None:
        """Wait out a start or a stop that a killed command left unfinished."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (running := self._postmaster()) and not running.ready:
            if time.monotonic() > deadline:
                raise HearsayError(f"the embedded database is stuck; see {self._log}")
            time.sleep(0.01)
        return running

    def _start(self) -> Path:
        # Not under the home folder, since a socket's path is limited to about 100 bytes.
        scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir="/tmp"))
        try:
            scratch.chmod(0o711)
            self._renew_log()
            exists = self._cluster.exists()
            major = int((self._cluster / "PG_VERSION").read_text()) if exists else None
            programs = find_programs(server_account(self._cluster), major, scratch)
            if not exists:
                self._create(programs)
            sockets = _private_folder(scratch / "socket", programs)
            self._clear_stale_lock()
            settings = (f"unix_socket_directories={sockets}", *_SETTINGS, self._tag)
            options = [part for setting in settings for part in ("-c", setting)]
            self._child = programs.start("postgres", *options, cluster=self._cluster, log=self._log)
        except BaseException:
            shutil.rmtree(scratch, ignore_errors=True)
            raise
        while not self._settled():
            if self._child.poll() is not None:
                shutil.rmtree(scratch, ignore_errors=True)
                raise self._failure()
            time.sleep(0.01)
        return sockets

    def _renew_log(self) -> None:
        """Start an empty, private log, unless this one tells how the last run crashed."""
        if not (self._cluster / "postmaster.pid").exists():
            self._log.unlink(missing_ok=True)
        self._log.touch(mode=0o600)

    def _failure(self) -> HearsayError:
        lines = self._log.read_text(errors="replace").splitlines()[-10:]
        faults = [line for line in lines if re.search("FATAL|PANIC|error", line)] or lines or [""]
        return HearsayError(f"cannot start the embedded database: {faults[-1]} (see {self._log})")

    def _clear_stale_lock(self) -> None:
        """Postgres takes any live process with the id in its lock file for a running server."""
        lock = self._cluster / "postmaster.pid"
        try:
            process = psutil.Process(int(lock.read_text().partition("\n")[0]))
            stale = process.status() == psutil.STATUS_ZOMBIE or process.name() != "postgres"
        except FileNotFoundError:
            return
        except (ValueError, psutil.NoSuchProcess):  # The new server could get the same id.
            stale = True
        if stale:
            lock.unlink()

    def _create(self, programs: Programs) -> None:
        """Build the cluster aside, so that an interruption leaves no half of one."""
        draft = self._cluster.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        _private_folder(draft, programs)
        options = (f"--username={USER}", "--auth=trust", "--encoding=UTF8", "--locale=C")
        if programs.start("initdb", *options, cluster=draft, log=self._log).wait():
            raise self._failure()
        draft.rename(self._cluster)


def _keep_file(running: _Postmaster) -> Path:
    return running.socket_folder.with_name("keep-running")


def _private_folder(path: Path, programs: Programs) -> Path:
    path.mkdir(mode=0o700)
    if programs.account:
        os.chown(path, programs.account.pw_uid, programs.account.pw_gid)
    return path
