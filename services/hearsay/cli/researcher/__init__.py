"""The commands with which a researcher trains and evaluates models."""
