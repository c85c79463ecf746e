"""The Kafka runner: Faust for the aggregator, and kafka-python for everything else."""
