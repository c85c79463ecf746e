"""X's API v2: the filtered stream, its rules, and searches for what the stream cannot give."""
