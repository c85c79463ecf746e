"""The removal of stored data, after a deletion or with age."""
