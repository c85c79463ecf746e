"""All of Hearsay's SQL, by subject. Postgres is the only authority on what is stored."""
