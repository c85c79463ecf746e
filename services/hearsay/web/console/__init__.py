"""The console: pages rendered on the server, with nothing loaded from anywhere else."""
