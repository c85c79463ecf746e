"""Query results as tables, and the running of a user's own SQL."""

from typing import Any, NamedTuple

from psycopg2.extensions import set_wait_callback
from psycopg2.extras import wait_select
from sqlalchemy import CursorResult, exc

from hearsay.store.database import Database
from hearsay_shared.errors import HearsayError, first_line
from hearsay_shared.posts import storable


class QueryResult(NamedTuple):
    """A query's column names and rows."""

    columns: list[str]
    rows: list[tuple[Any, ...]]

    @classmethod
    def of(cls, result: CursorResult[Any]) -> "QueryResult":
        return cls(list(result.keys()), [tuple(row) for row in result])

    @property
    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def run_query(database: Database, query: str) -> QueryResult:
    """Run a query in a read-only session, which guards against accidents but not against intent."""
    if not query.strip("; \t\r\n"):
        raise HearsayError("the query is empty")
    try:
        with database.engine.connect() as connection:
            connection.detach()  # The session's setting must not return to the pool.
            connection.exec_driver_sql("SET default_transaction_read_only = on")
            connection.commit()
            # Waiting in Python lets a signal end a long query. It also disables the timeout for
            # connecting, so it is only for this statement.
            set_wait_callback(wait_select)
            # Without parameters, % and : in the query stay what they are.
            result = connection.exec_driver_sql(
                storable(query), execution_options={"no_parameters": True}
            )
            return QueryResult.of(result) if result.returns_rows else QueryResult([], [])
    except exc.DBAPIError as error:
        raise HearsayError(f"the query failed: {first_line(error)}") from None
    finally:
        set_wait_callback(None)
