"""The stages with no broker: Postgres work in this process, and the model in a few others."""
