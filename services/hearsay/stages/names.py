"""The stages' names, which cost nothing to import."""

from enum import StrEnum


class Stage(StrEnum):
    AGGREGATOR = "aggregator"
    FEATURES = "features"
    SCORER = "scorer"
