"""The five stages. Each takes a batch, and knows nothing of how records travel between them."""
