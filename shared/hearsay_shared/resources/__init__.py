"""The bounds on input, memory and batches, which keep any file from exhausting a machine."""
