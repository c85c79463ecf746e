"""The stages. Each takes a batch, and knows nothing of how it travels."""
