"""The runner with no broker: the command runs the stages, and scores in a few more processes."""
