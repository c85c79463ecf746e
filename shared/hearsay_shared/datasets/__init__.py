"""Readers that turn a path into threads: data sets, archives, and CSV or JSON files of posts."""
