"""Readers for labeled collections of threads."""
