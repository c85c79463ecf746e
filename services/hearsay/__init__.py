"""The services: feeds, stages, runners, the store and the command line."""
