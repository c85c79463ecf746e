"""The stages' names, which cost nothing to import."""

from enum import Enum, StrEnum


class Stage(StrEnum):
    AGGREGATOR = "aggregator"
    FEATURES = "features"
    SCORER = "scorer"
    ALERTER = "alerter"


PIPELINE = (Stage.AGGREGATOR, Stage.FEATURES, Stage.SCORER)
"""The stages that read a topic. The alerter reads Postgres."""


class AlertScope(Enum):
    """Whose alerts an alerter sees to."""

    QUIET = "quiet"
    """Threads that may notify no one. It only groups them."""
    REPLAYS = "replays"
    LIVE = "live"
    ALL = "all"

    @property
    def live(self) -> list[bool]:
        """Which values of `live` its threads and its messages can have."""
        return {AlertScope.LIVE: [True], AlertScope.ALL: [False, True]}.get(self, [False])
