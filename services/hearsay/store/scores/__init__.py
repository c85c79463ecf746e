"""The tables that the scorer writes, and the queries that read a score back."""
