"""What any long-running process needs: threads, signals, logs, metrics, retries and HTTP."""
