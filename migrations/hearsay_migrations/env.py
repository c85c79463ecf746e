"""Runs the migrations in the transaction that `hearsay.store.schema` hands over."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
