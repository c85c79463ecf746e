"""The stages' names, which cost nothing to import."""

from enum import Enum, StrEnum


class Stage(StrEnum):
    """A worker's name. The alerter runs both the tracker and the notifier."""

    AGGREGATOR = "aggregator"
    FEATURES = "features"
    SCORER = "scorer"
    ALERTER = "alerter"


PIPELINE = (Stage.AGGREGATOR, Stage.FEATURES, Stage.SCORER)
"""The stages that read a topic. The alerter reads Postgres."""


class AlertScope(Enum):
    """The threads whose alerts a tracker and a notifier handle."""

    QUIET = "quiet"
    """These threads may notify no one, so they are only put into claims."""
    REPLAYS = "replays"
    LIVE = "live"
    ALL = "all"

    @property
    def live_values(self) -> list[bool]:
        """The values of `live` that this scope's threads and notices can have."""
        return {AlertScope.LIVE: [True], AlertScope.ALL: [False, True]}.get(self, [False])
