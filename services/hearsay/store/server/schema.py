"""The schema's migrations, which Alembic applies."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from hearsay_shared.errors import HearsayError

# Alembic's default name could collide with another application's.
VERSION_TABLE = "hearsay_schema_version"
SCRIPTS = "hearsay_migrations:."


def migrate(connection: Connection) -> None:
    """Apply the missing migrations in the caller's transaction, one process at a time."""
    connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('hearsay migrations'))"))
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    current = context.get_current_revision()
    if current == _known_versions()[0]:
        return
    if current:
        require_known(current, "the database")
    if (encoding := connection.scalar(text("SHOW server_encoding"))) not in ("UTF8", "SQL_ASCII"):
        raise HearsayError(f"the database's encoding is {encoding}, and posts need UTF8")
    command.upgrade(_config(connection), "head")


def require_known(version: str, holder: str) -> None:
    """Raise HearsayError if a later release wrote this version of the schema."""
    if version not in _known_versions():
        raise HearsayError(f"{holder} has schema {version}, newer than this Hearsay; upgrade")


def remove_schema(connection: Connection) -> None:
    command.downgrade(_config(connection), "base")
    connection.execute(text(f"DROP TABLE {VERSION_TABLE}"))


def _known_versions() -> list[str]:
    """Return this release's versions of the schema, the latest first."""
    return [each.revision for each in ScriptDirectory.from_config(_config(None)).walk_revisions()]


def _config(connection: Connection | None) -> Config:
    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", SCRIPTS)
    return config
