"""The outbox: what people are to be told, and its delivery to each channel."""
