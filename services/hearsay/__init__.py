"""The services: sources, stages, runners, the store and the command line."""
