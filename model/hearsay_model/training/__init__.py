"""Making a model bundle, and the table of word norms."""
