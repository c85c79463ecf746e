"""What any long-running process needs: threads, signals, logs, metrics, retries and HTTP."""

LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"
