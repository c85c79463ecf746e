"""Posts as X (Twitter) gives them, in either version of its API."""
