"""The topics, the worker that reads each, and the first contact with the broker."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from kafka import KafkaAdminClient
from kafka.errors import KafkaError, TopicAlreadyExistsError

from hearsay.settings import Settings
from hearsay.stages.names import PIPELINE, Stage
from hearsay_shared.errors import HearsayError, first_line

PARTITIONS = 6
SESSION_SECONDS = 10
"""How long a crashed worker keeps its partitions."""

_DAY_MS = 24 * 60 * 60 * 1000
# Windows and features can be made again from Postgres, so they needn't stay as long as posts.
_INPUTS = {
    Stage.AGGREGATOR: ("posts", 7 * _DAY_MS),
    Stage.FEATURES: ("threads", _DAY_MS),
    Stage.SCORER: ("features", _DAY_MS),
}
_CONTACT_MS = 5_000


@dataclass(frozen=True)
class Topics:
    brokers: list[str]
    prefix: str

    @classmethod
    def of(cls, settings: Settings) -> "Topics":
        if not settings.kafka:
            raise HearsayError("workers need HEARSAY_KAFKA; without it a replay runs every stage")
        return cls(settings.kafka.split(","), settings.topic_prefix)

    def read_by(self, stage: Stage) -> str:
        return self.prefix + _INPUTS[stage][0]

    def group(self, stage: Stage) -> str:
        return self.prefix + stage


@contextmanager
def open_admin(topics: Topics) -> Iterator[KafkaAdminClient]:
    """Connect, and create any topic that is missing. Raise HearsayError if that fails."""
    where = ",".join(topics.brokers)
    try:
        admin = KafkaAdminClient(
            bootstrap_servers=topics.brokers,
            bootstrap_timeout_ms=_CONTACT_MS,
            request_timeout_ms=_CONTACT_MS,
        )
    except (KafkaError, OSError) as error:
        raise HearsayError(f"cannot reach Kafka at {where}: {first_line(error)}") from error
    with closing(admin):
        try:
            _create_missing(admin, topics)
        except KafkaError as error:
            raise HearsayError(f"cannot set up Kafka at {where}: {first_line(error)}") from error
        yield admin


def _create_missing(admin: KafkaAdminClient, topics: Topics) -> None:
    existing = admin.list_topics()
    for stage, (_, retention) in _INPUTS.items():
        if (name := topics.read_by(stage)) not in existing:
            configs = {"retention.ms": str(retention), "segment.ms": str(_DAY_MS)}
            with suppress(TopicAlreadyExistsError):  # Another worker was quicker.
                admin.create_topics({name: {"num_partitions": PARTITIONS, "configs": configs}})
    admin.wait_for_topics([topics.read_by(stage) for stage in PIPELINE])
