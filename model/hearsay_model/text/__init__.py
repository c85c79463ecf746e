"""Measures of a post's wording. None needs a download."""
