"""Stream posts through either runner under faults, and compare the result with a calm run."""
