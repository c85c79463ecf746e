"""The training of a model bundle, and of the table of word norms."""
