"""What an operator looks after: workers, topics, backups and the read-only role."""
