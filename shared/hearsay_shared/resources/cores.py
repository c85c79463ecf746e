"""The number of cores that this process may use."""

from joblib import cpu_count


def usable_cores() -> int:
    """Count the cores, heeding `taskset` and a container's limit as `os.cpu_count` does not."""
    return int(cpu_count())
