"""Alembic migrations of the database. Every command applies them when it connects."""
