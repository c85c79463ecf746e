"""The role through which Grafana, or anyone else, reads the public tables and nothing more."""

from psycopg2.extensions import encrypt_password
from sqlalchemy import Connection, text

READER = "hearsay_reader"
PUBLIC = (
    *("posts", "thread_scores", "score_history", "labels", "alerts", "claims", "dead_letters"),
    *("leg_explanations", "feature_explanations", "post_explanations"),
    *("pipeline_samples", "worker_status", "backlog", "stalls"),
)

_EXISTS = text("SELECT 1 FROM pg_roles WHERE rolname = :name")
_SET_UP = f"""
    ALTER ROLE {READER} LOGIN PASSWORD :password;
    ALTER ROLE {READER} SET default_transaction_read_only = on;
    ALTER ROLE {READER} SET statement_timeout = '30s';
    ALTER ROLE {READER} SET jit = off;
    GRANT SELECT ON {", ".join(PUBLIC)} TO {READER}
"""
_BUILD_GRANTS = f"""
    SELECT format('GRANT CONNECT ON DATABASE %I TO {READER}; GRANT USAGE ON SCHEMA %I TO {READER}',
                  current_database(), current_schema())
"""


def set_up_reader(connection: Connection, password: str) -> None:
    """Create or update the role. The server gets only a hash, so its log shows no password."""
    if not connection.scalar(_EXISTS, {"name": READER}):
        connection.execute(text(f"CREATE ROLE {READER}"))
    driver = connection.connection.driver_connection
    hashed = encrypt_password(password, READER, driver, "scram-sha-256")
    connection.execute(text(_SET_UP), {"password": hashed})
    grants = connection.execute(text(_BUILD_GRANTS)).scalar_one()
    connection.exec_driver_sql(grants, execution_options={"no_parameters": True})
