"""What to train, and on what."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hearsay_model.bundle import EncoderSettings, NetworkSettings
from hearsay_shared.datasets import rumoureval
from hearsay_shared.datasets.dataset import Conversation, Dataset, Split

PAPER_ENCODER = "sentence-transformers/distiluse-base-multilingual-cased-v1"


@dataclass(frozen=True)
class Plan:
    legs: tuple[str, ...] = ()
    """Empty for all of them."""
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    epochs: int | None = None
    """None for the recipe's own, or more if the data set is small."""
    invented: bool = True
    device: str = "auto"
    cache: Path | None = None
    """A folder for the transformer's vectors."""


@dataclass(frozen=True)
class Material:
    """Labeled threads that have their source.

    RumourEval is kept apart. It holds nothing but rumors, so it can teach stance, and not what
    sets a rumor apart.
    """

    name: str
    threads: list[Conversation]
    rumoureval: list[Conversation]

    @classmethod
    def of(cls, datasets: Sequence[Dataset]) -> "Material":
        others = [each for each in datasets if each.name != rumoureval.NAME]
        return cls(
            "+".join(each.name for each in datasets),
            _usable(others),
            _usable([each for each in datasets if each.name == rumoureval.NAME]),
        )

    def stance_threads(self, events: Collection[str], ids: Collection[str]) -> list[Conversation]:
        """Those outside the given events and threads, and outside RumourEval's test set."""
        return [
            each
            for each in self.rumoureval
            if each.split in (Split.TRAIN, Split.DEV)
            and each.event not in events
            and each.thread_id not in ids
        ]


def _usable(datasets: Sequence[Dataset]) -> list[Conversation]:
    return [
        each
        for dataset in datasets
        for each in dataset.conversations
        if each.label and any(post.is_source for post in each.posts)
    ]
