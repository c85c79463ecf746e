"""Parsers that turn one outside record into a post."""
