"""The rules that say which sources make the same claim."""
