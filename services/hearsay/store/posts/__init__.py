"""The tables that the aggregator writes: posts, their threads and their authors' states."""
