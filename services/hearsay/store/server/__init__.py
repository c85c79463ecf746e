"""The Postgres server: the embedded one, and the schema and TLS of any one."""
