"""Backups, made and read by Postgres's own programs."""

import os
import subprocess
import tempfile
from pathlib import Path

from sqlalchemy import Connection, text

from hearsay.store.database import Database
from hearsay.store.embedded.programs import find_client
from hearsay.store.schema import migrate, remove_schema
from hearsay_shared.errors import HearsayError

_MARK = b"PGDMP"
_IN_USE = text("""
    SELECT EXISTS (SELECT FROM threads) OR EXISTS (SELECT FROM labels)
        OR EXISTS (SELECT FROM reposts) OR EXISTS (SELECT FROM dead_letters)
        OR EXISTS (SELECT FROM tombstones) OR EXISTS (SELECT FROM forgotten_authors)
""")


def back_up(database: Database, file: Path) -> None:
    """One moment's state, even while workers write. Only its owner can read the file."""
    if file.exists():
        raise HearsayError(f"{file} exists; choose another name")
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".hearsay-") as folder:
            (draft := Path(folder, "backup")).touch(mode=0o600)
            _run(database, "pg_dump", "--format=custom", f"--file={draft}")
            draft.rename(file)
    except OSError as error:
        raise HearsayError(f"cannot write {file}: {error.strerror}") from error


def restore(database: Database, file: Path) -> None:
    """All or nothing, and only into a database that holds nothing."""
    try:
        with file.open("rb") as content:
            if content.read(len(_MARK)) != _MARK:
                raise HearsayError(f"{file} is not a backup")
    except OSError as error:
        raise HearsayError(f"cannot read {file}: {error.strerror}") from error
    database.run(_make_room)
    try:
        options = ("--single-transaction", "--no-owner", "--no-privileges")
        _run(database, "pg_restore", *options, str(file.absolute()))
    finally:
        database.run(migrate)


def _make_room(connection: Connection) -> None:
    if connection.scalar(_IN_USE):
        raise HearsayError(
            "the database is not empty; restore into a new one, or a new HEARSAY_HOME"
        )
    remove_schema(connection)


def _run(database: Database, program: str, *arguments: str) -> None:
    major = database.run(lambda c: int(c.scalar(text("SHOW server_version_num")) or 0) // 10_000)
    # Anyone on the machine can read a command line, so the password goes into the environment.
    url = database.url
    password = url.password or url.query.get("password")
    environment = {**os.environ, **({"PGPASSWORD": str(password)} if password else {})}
    bare = Database(
        database.engine, url._replace(password=None).difference_update_query(["password"])
    )
    command = [
        find_client(program, major),
        "--no-password",
        f"--dbname={bare.address()}",
        *arguments,
    ]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        raise HearsayError(result.stderr.strip().partition("\n")[0] or f"{program} failed")
