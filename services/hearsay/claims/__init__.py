"""The rules of claims: which threads make one, and when it is news."""
