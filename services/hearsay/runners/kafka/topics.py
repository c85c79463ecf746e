"""The topics, the worker that reads each, and the first contact with the broker."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError, TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code

from hearsay.runners.kafka.security import Security
from hearsay.settings import Settings
from hearsay.stages.names import PIPELINE, Stage
from hearsay_shared.errors import HearsayError, first_line

PARTITIONS = 6
SESSION_SECONDS = 10
"""How long a crashed worker keeps its partitions."""
METADATA_SECONDS = 5
"""How soon a client learns of new partitions. Its default is five minutes."""
SEND_SECONDS = 10
"""A send is then made anew, since one to a partition that is gone would never succeed."""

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
    """The names of the topics and their consumer groups, and how to reach their brokers."""

    brokers: list[str]
    prefix: str
    security: Security = field(default_factory=Security)

    @classmethod
    def of(cls, settings: Settings) -> "Topics":
        if not settings.kafka:
            raise HearsayError("workers need HEARSAY_KAFKA; without it a replay runs every stage")
        return cls(settings.kafka.split(","), settings.topic_prefix, Security.of(settings))

    @property
    def connection(self) -> dict[str, object]:
        """What every kafka-python client needs."""
        return {
            "bootstrap_servers": self.brokers,
            "reconnect_backoff_max_ms": 2_000,
            "metadata_max_age_ms": METADATA_SECONDS * 1000,
            **self.security.options,
        }

    @property
    def reading(self) -> dict[str, object]:
        """What every kafka-python consumer needs. By default it would read aborted records."""
        return {
            **self.connection,
            "isolation_level": "read_committed",
            "auto_offset_reset": "earliest",
            "enable_auto_commit": False,
            "metrics_enabled": False,
        }

    def read_by(self, stage: Stage) -> str:
        return self.prefix + _INPUTS[stage][0]

    def group(self, stage: Stage) -> str:
        return self.prefix + stage


class Layout(NamedTuple):
    """A topic's id, which changes if the topic is made again, and its partitions."""

    topic_id: str
    partitions: frozenset[TopicPartition]


def layouts_of(admin: KafkaAdminClient, names: Iterable[str]) -> dict[str, Layout]:
    """Describe those of the topics that exist. In an outage, this raises Kafka's errors."""
    layouts = {}
    for topic in admin.describe_topics(list(names)):
        name, code = topic["name"], topic["error_code"]
        if not code:
            partitions = (TopicPartition(name, p["partition_index"]) for p in topic["partitions"])
            layouts[name] = Layout(str(topic.get("topic_id")), frozenset(partitions))
        elif code != UnknownTopicOrPartitionError.errno:
            raise for_code(code)(name)
    return layouts


@contextmanager
def reaching(topics: Topics, task: str = "reach") -> Iterator[None]:
    """Turn Kafka's errors into a HearsayError, for a command that a person waits on."""
    try:
        yield
    except (KafkaError, OSError) as error:
        cause, security = first_line(error), topics.security
        if task == "reach" and (security.tls or security.username):
            cause += " (a wrong password, mechanism or certificate looks the same)"
        raise HearsayError(f"cannot {task} Kafka at {','.join(topics.brokers)}: {cause}") from error


@contextmanager
def open_admin(topics: Topics) -> Iterator[KafkaAdminClient]:
    """Connect, and create any topic that is missing. Raise HearsayError if that fails."""
    with reaching(topics):
        admin = KafkaAdminClient(
            bootstrap_timeout_ms=_CONTACT_MS, request_timeout_ms=_CONTACT_MS, **topics.connection
        )
    with closing(admin):
        with reaching(topics, "set up"):
            _create_missing(admin, topics)
        yield admin


def _create_missing(admin: KafkaAdminClient, topics: Topics) -> None:
    existing = admin.list_topics()
    for stage, (_, retention) in _INPUTS.items():
        if (name := topics.read_by(stage)) not in existing:
            configs = {"retention.ms": str(retention), "segment.ms": str(_DAY_MS)}
            with suppress(TopicAlreadyExistsError):  # Another worker was quicker.
                admin.create_topics({name: {"num_partitions": PARTITIONS, "configs": configs}})
    admin.wait_for_topics([topics.read_by(stage) for stage in PIPELINE])
