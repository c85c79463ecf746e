"""The plain format, which has one row for each post."""
