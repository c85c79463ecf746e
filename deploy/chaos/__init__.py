"""Stream posts through real Kafka and Postgres under faults, and compare with a calm run."""
