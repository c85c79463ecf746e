"""Two ways to drive the same stages: one command, or workers on Kafka."""
