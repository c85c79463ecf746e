"""A Postgres on a loopback port with a password, as a managed service or a container offers it."""

import signal
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Self

import psycopg2

from hearsay.store.server.programs import find_installation
from hearsay_shared.errors import HearsayError
from stack.processes import await_server


class Postgres:
    """A new Postgres server whose user is `hearsay`. Given a `pem`, it demands TLS."""

    def __init__(self, folder: Path, port: int, password: str, pem: bytes | None = None) -> None:
        self._cluster, self._log = folder / "cluster", folder / "postgres.log"
        self._port, self._password = port, password
        self._installation = find_installation(self._cluster, folder)
        self._server: subprocess.Popen[bytes] | None = None
        self._cluster.mkdir(mode=0o700)
        self._installation.hand_over(self._cluster)
        # initdb reads the password from a file, which must lie outside the new cluster.
        with tempfile.NamedTemporaryFile("w") as secret:
            print(password, file=secret, flush=True)
            self._installation.hand_over(Path(secret.name))
            options = ("--username=hearsay", f"--pwfile={secret.name}", "--auth=scram-sha-256")
            if self._run("initdb", *options, "--encoding=UTF8", "--no-sync").wait():
                raise HearsayError(f"initdb failed; see {self._log}")
        rule = f"{'hostssl' if pem else 'host'} all all 127.0.0.1/32 scram-sha-256\n"
        self._write("pg_hba.conf", rule.encode())
        self._settings = ["--listen_addresses=127.0.0.1", "--unix_socket_directories="]
        if pem:
            self._write("own.pem", pem)
            self._settings += ["--ssl=on", "--ssl_cert_file=own.pem", "--ssl_key_file=own.pem"]

    def url(self, database: str = "hearsay") -> str:
        return f"postgresql://hearsay:{self._password}@127.0.0.1:{self._port}/{database}"

    def start(self) -> None:
        self._server = self._run("postgres", f"--port={self._port}", *self._settings)
        failure = f"Postgres did not start; see {self._log}"
        await_server(self._server, self._connect, psycopg2.OperationalError, failure)

    def stop(self) -> None:
        """Stop the server as a crash would, so that the next start has to recover."""
        if self._server:
            self._server.send_signal(signal.SIGQUIT)
            self._server.wait()

    def create(self, database: str) -> None:
        with closing(self._connect()) as admin:
            admin.autocommit = True
            admin.cursor().execute(f"CREATE DATABASE {database}")

    def __enter__(self) -> Self:
        self.start()
        self.create("hearsay")
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _connect(self) -> psycopg2.extensions.connection:
        return psycopg2.connect(self.url("postgres"))

    def _run(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        return self._installation.start(program, *arguments, cluster=self._cluster, log=self._log)

    def _write(self, name: str, content: bytes) -> None:
        (path := self._cluster / name).write_bytes(content)
        path.chmod(0o600)
        self._installation.hand_over(path)
