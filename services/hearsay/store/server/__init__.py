"""The Postgres that starts by itself when no database is named."""
