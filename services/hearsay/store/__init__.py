"""Postgres, the only authority. All of the SQL is here."""
