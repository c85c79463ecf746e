"""How much of the machine this process has."""

from joblib import cpu_count


def usable_cores() -> int:
    """Unlike `os.cpu_count`, this heeds `taskset` and a container's limit."""
    return int(cpu_count())
