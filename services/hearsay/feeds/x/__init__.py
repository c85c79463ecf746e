"""The X feed: API v2's filtered stream, its rules, and searches for what the stream misses."""
