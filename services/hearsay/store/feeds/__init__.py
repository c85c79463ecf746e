"""What the live feeds keep between runs."""
