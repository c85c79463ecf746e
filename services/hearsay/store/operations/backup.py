"""Backups, which Postgres's own pg_dump writes and pg_restore reads."""

import os
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, text

from hearsay.store.database import Database, render_url
from hearsay.store.server.programs import find_clients
from hearsay.store.server.schema import VERSION_TABLE, migrate, remove_schema, require_known
from hearsay_shared.errors import HearsayError

_SIGNATURE = b"PGDMP"
_SINCE_17 = b"SET transaction_timeout = 0;\n"
"""A later pg_restore sets this, and an earlier server stops at it."""
_IN_USE = text("""
    SELECT EXISTS (SELECT FROM threads) OR EXISTS (SELECT FROM labels)
        OR EXISTS (SELECT FROM reposts) OR EXISTS (SELECT FROM dead_letters)
        OR EXISTS (SELECT FROM tombstones) OR EXISTS (SELECT FROM forgotten_authors)
""")


def back_up(database: Database, file: Path) -> None:
    """Write a consistent backup, even while workers run. Only its owner can read the file."""
    if file.exists():
        raise HearsayError(f"{file} exists; choose another name")
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".hearsay-") as folder:
            (draft := Path(folder, "backup")).touch(mode=0o600)
            program = find_clients("pg_dump", database.run(_major_version))[0]
            with _start(database, program, "--format=custom", f"--file={draft}") as dump:
                _finish(dump)
            draft.rename(file)
    except OSError as error:
        raise HearsayError(f"cannot write {file}: {error.strerror}") from error


def restore(database: Database, file: Path) -> None:
    """Restore a backup into an empty database, completely or not at all."""
    try:
        with file.open("rb") as content:
            if content.read(len(_SIGNATURE)) != _SIGNATURE:
                raise HearsayError(f"{file} is not a backup")
    except OSError as error:
        raise HearsayError(f"cannot read {file}: {error.strerror}") from error
    reader = _find_reader(database, file)
    database.run(_make_room)
    try:
        _load(database, reader, file)
    finally:
        database.run(migrate)


def _find_reader(database: Database, file: Path) -> Path:
    """Return a pg_restore that can read the backup, if this Hearsay knows the backup's schema."""
    for reader in find_clients("pg_restore", database.run(_major_version)):
        command = [str(reader), "--data-only", f"--table={VERSION_TABLE}", "--file=-"]
        result = subprocess.run([*command, file.absolute()], capture_output=True, check=False)
        if not result.returncode:
            if not (version := re.search(rb"FROM stdin;\n(\w+)\n", result.stdout)):
                raise HearsayError(f"{file} is a backup of another program's database")
            require_known(version[1].decode(), "the backup")
            return reader
    raise HearsayError(
        f"cannot read {file}, which is damaged or needs a later PostgreSQL's pg_restore: "
        f"{_first_line(result.stderr)}"
    )


def _make_room(connection: Connection) -> None:
    if connection.scalar(_IN_USE):
        raise HearsayError(
            "the database is not empty; restore into a new one, or a new HEARSAY_HOME"
        )
    remove_schema(connection)


def _load(database: Database, reader: Path, file: Path) -> None:
    """Pipe the backup's SQL through psql, and commit only if all of it was read and taken."""
    read = [str(reader), "--no-owner", "--no-privileges", "--file=-", str(file.absolute())]
    options = ("--no-psqlrc", "--set=ON_ERROR_STOP=1")
    with (
        subprocess.Popen(read, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as script,
        _start(database, reader.with_name("psql"), *options) as psql,
    ):
        assert script.stdout and script.stderr and psql.stdin  # noqa: PT018
        with suppress(BrokenPipeError):  # psql has stopped at an error.
            psql.stdin.write(b"BEGIN;\n")
            psql.stdin.writelines(line for line in script.stdout if line != _SINCE_17)
            if script.wait():
                raise HearsayError(f"{file} is damaged: {_first_line(script.stderr.read())}")
            psql.stdin.write(b"COMMIT;\n")
        _finish(psql)


def _major_version(connection: Connection) -> int:
    return int(connection.scalar(text("SHOW server_version_num")) or 0) // 10_000


def _start(database: Database, program: Path, *arguments: str) -> subprocess.Popen[bytes]:
    # Anyone on the machine can read a command line, so the password goes into the environment.
    url = database.url
    password = url.password or url.query.get("password")
    environment = {**os.environ, **({"PGPASSWORD": str(password)} if password else {})}
    address = render_url(url._replace(password=None).difference_update_query(["password"]))
    return subprocess.Popen(
        [program, "--no-password", f"--dbname={address}", *arguments],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )


def _finish(process: subprocess.Popen[bytes]) -> None:
    _, errors = process.communicate()
    if process.returncode:
        raise HearsayError(_first_line(errors))


def _first_line(errors: bytes) -> str:
    return errors.decode(errors="replace").strip().partition("\n")[0] or "the program has failed"
