"""The connection to Postgres: opening it, running transactions, and waiting out outages."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
from psycopg2.errors import InsufficientPrivilege, ProgramLimitExceeded, ReadOnlySqlTransaction
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from hearsay.runtime.outages import until_it_works
from hearsay.settings import Settings
from hearsay.store.server.embedded import DATABASE, QUIET_LOG, USER, EmbeddedServer
from hearsay.store.server.schema import migrate
from hearsay.store.server.tls import TLS_ADVICE, with_verified_tls
from hearsay_shared.errors import HearsayError, first_line

__all__ = ["Connection", "Database", "DatabaseDownError", "as_json", "open_database"]

_DRIVER = "postgresql+psycopg2"
_REFUSALS = (InsufficientPrivilege, ReadOnlySqlTransaction)
# JIT compiling takes longer than the queries on the explanation views. The timeout frees the locks
# of a process that froze in a transaction.
_SESSION = "SET jit = off; SET idle_in_transaction_session_timeout = '15s'"
# A failed statement holds posts, so it stays out of the server's log wherever we have the right.
_QUIET = """
    SELECT set_config(key, value, false) FROM json_each_text(%s)
    WHERE has_parameter_privilege(key, 'SET')
"""
# With these, a server that vanishes is given up after half a minute.
_KEEPALIVE = {"keepalives_idle": "10", "keepalives_interval": "5", "tcp_user_timeout": "30000"}

P = ParamSpec("P")
T = TypeVar("T")


class DatabaseDownError(Exception):
    """Postgres did not do the work, for a reason that may be temporary."""


@contextmanager
def noticing_outages() -> Iterator[None]:
    """Raise DatabaseDownError in place of any error that waiting may cure."""
    try:
        yield
    except exc.DBAPIError as error:
        temporary = isinstance(error, exc.OperationalError | exc.InterfaceError)
        our_fault = isinstance(error.orig, ProgramLimitExceeded)
        if error.connection_invalidated or (temporary and not our_fault):
            raise DatabaseDownError(first_line(error)) from error
        raise


def outlasting_outages(attempt: Callable[[], T]) -> T:
    return until_it_works("Postgres", DatabaseDownError)(attempt)


def is_misconfiguration(error: Exception) -> bool:
    """Say whether the set-up caused the error, as with a missing table or right, not a record."""
    refused = isinstance(getattr(error, "orig", None), _REFUSALS)
    return refused or isinstance(error, exc.ProgrammingError)


class Database:
    """An open database, which runs functions in transactions."""

    def __init__(self, engine: Engine, url: URL, server: EmbeddedServer | None = None) -> None:
        self.engine = engine
        self.url = url.set(drivername="postgresql")
        self.server = server

    def address(self, for_sqlalchemy: bool = False) -> str:
        """Return the database's URL, including its password."""
        return render_url(self.url.set(drivername=_DRIVER) if for_sqlalchemy else self.url)

    def once(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do the work in one transaction. Unlike `run`, raise DatabaseDownError in an outage."""
        with noticing_outages(), self.engine.begin() as connection:
            return work(connection, *args, **kwargs)

    def run(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do idempotent work in one transaction. In an outage, block and repeat the work."""
        return outlasting_outages(lambda: self.once(work, *args, **kwargs))


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """Connect and migrate, or raise HearsayError. With no URL set, use the embedded server."""
    with ExitStack() as cleanup:
        embedded = None
        if settings.database_url:
            url = _parse_url(settings.database_url.get_secret_value())
            engine = _create_engine(url)
        else:
            embedded = server = EmbeddedServer(settings.home)
            cleanup.callback(server.close)
            query = {"host": str(server.socket_folder())}
            url = URL.create(_DRIVER, USER, database=DATABASE, query=query)
            engine = _create_engine(url)

            @event.listens_for(engine, "do_connect")
            def restart_if_dead(_dialect: Any, _record: Any, _args: Any, options: Any) -> None:
                options["host"] = str(server.socket_folder())

        cleanup.callback(engine.dispose)
        try:
            connection = engine.connect()
        except exc.DBAPIError as error:
            cause = first_line(error)
            advice = f" ({TLS_ADVICE})" if "SSL" in cause or "certificate" in cause else ""
            raise HearsayError(f"cannot reach the database: {cause}{advice}") from None
        try:
            with connection, connection.begin():
                migrate(connection)
        except exc.DBAPIError as error:
            raise HearsayError(f"cannot set up the database: {first_line(error)}") from None
        try:
            yield Database(engine, url, embedded)
        except exc.DBAPIError as error:
            if isinstance(error.orig, _REFUSALS):
                raise HearsayError(f"the database refused: {first_line(error)}") from None
            raise


def as_json(rows: object) -> str:
    """Encode many rows as one JSON parameter, which is far faster than psycopg2's quoting."""
    return msgspec.json.encode(rows).decode()


def render_url(url: URL) -> str:
    """Write a URL for libpq, which unlike SQLAlchemy does not read a plus sign as a space."""
    path, mark, query = url.render_as_string(hide_password=False).partition("?")
    return path + mark + query.replace("+", "%20")


def _parse_url(text: str) -> URL:
    """Parse the configured URL. No error repeats it, since it can hold a password."""
    expected = "HEARSAY_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME"
    try:
        url = make_url(text.strip())
    except (exc.ArgumentError, ValueError):
        raise HearsayError(expected) from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise HearsayError(expected)
    if "@" in f"{url.host}{url.database}":
        raise HearsayError(f"{expected}, with any @ in the password written as %40")
    # SQLAlchemy would pick psycopg 3 for a plain postgresql://.
    return with_verified_tls(url.set(drivername=_DRIVER))


def _create_engine(url: URL) -> Engine:
    defaults = {"connect_timeout": "4", "application_name": "hearsay", **_KEEPALIVE}
    url = url.set(query={**defaults, **url.query, "client_encoding": "utf8"})
    engine = create_engine(url, hide_parameters=True, pool_pre_ping=True)

    @event.listens_for(engine, "connect")
    def set_up(connection: Any, _record: Any) -> None:
        with connection, connection.cursor() as cursor:
            cursor.execute(_SESSION)
            cursor.execute(_QUIET, [as_json(QUIET_LOG)])

    return engine
