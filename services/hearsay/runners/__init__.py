"""Two ways to drive the same stages: a loop in one process, or workers on Kafka."""
