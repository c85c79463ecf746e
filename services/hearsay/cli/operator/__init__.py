"""The commands with which an operator runs and looks after Hearsay."""
