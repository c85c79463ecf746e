"""The commands with which an analyst follows, queries and judges rumors."""
