"""Parsers that turn one outside record into posts, reposts and deletions."""
