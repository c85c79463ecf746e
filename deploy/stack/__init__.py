"""Kafka, Postgres and the workers on this machine, without containers. The tests use it too."""
