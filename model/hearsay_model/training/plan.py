"""The options and the data of a training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hearsay_model.bundle import NetworkSettings, Replies
from hearsay_model.encoder.weights import SHIPPED_NAME
from hearsay_shared.datasets import rumoureval
from hearsay_shared.datasets.dataset import Conversation, Dataset
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Split, Stance

PAPER_ENCODER = "sentence-transformers/distiluse-base-multilingual-cased-v1"
FEWEST_IN_TRAFFIC = 500


@dataclass(frozen=True)
class Plan:
    """The options of a training."""

    legs: tuple[str, ...] = ()
    """The names of the legs to use, or none for every leg."""
    encoder: str = SHIPPED_NAME
    """The encoder to start from, as `EncoderWeights.named` takes it."""
    replies: Replies = Replies.WORD_PIECES
    network: NetworkSettings = field(default_factory=NetworkSettings)
    epochs: int | None = None
    """None means the recipe's own number, or more if the data set is small."""
    encoder_epochs: int = 2
    invented: bool = True
    device: str = "auto"
    cache: Path | None = None
    """A folder for the transformer's vectors."""


class LabeledReply(NamedTuple):
    """A reply whose stance is labeled."""

    thread_id: str
    event: str | None
    text: str
    stance: Stance


@dataclass(frozen=True)
class TrainingInput:
    """Labeled threads that have their source, and labeled replies.

    RumourEval is kept apart. It holds nothing but rumors, so it can teach stance, and not what
    sets a rumor apart.
    """

    name: str
    threads: list[Conversation]
    rumoureval: list[Conversation]
    replies: list[LabeledReply]
    """The labeled replies from files of posts."""
    set_aside: int
    """How many threads the files put in their own `dev` or `test` split."""
    traffic: list[Conversation]
    """Ordinary threads, on which the threshold is set."""

    @classmethod
    def of(cls, datasets: Sequence[Dataset], traffic: Sequence[Dataset] = ()) -> "TrainingInput":
        """Gather the labeled data. Raise HearsayError if there is traffic, but too little."""

        def threads_of(of_rumoureval: bool) -> list[Conversation]:
            chosen = [each for each in datasets if (each.name == rumoureval.NAME) == of_rumoureval]
            threads = (thread for each in chosen for thread in each.conversations)
            return sorted(threads, key=lambda each: each.thread_id)

        ordinary = [thread for each in traffic for thread in each.conversations if thread.source]
        if traffic and len(ordinary) < FEWEST_IN_TRAFFIC:
            raise HearsayError(
                f"--traffic needs {FEWEST_IN_TRAFFIC} or more threads, and has {len(ordinary):,}"
            )
        others = threads_of(False)
        usable = [each for each in others if each.split in (None, Split.TRAIN)]
        return cls(
            "+".join(each.name for each in datasets),
            labeled(usable),
            labeled(threads_of(True)),
            labeled_replies(usable),
            len(others) - len(usable),
            ordinary,
        )

    def all_replies(self) -> list[LabeledReply]:
        """Return the files' replies, and RumourEval's outside its test set."""
        usable = (each for each in self.rumoureval if each.split in (Split.TRAIN, Split.DEV))
        return labeled_replies(usable) + self.replies


def labeled(threads: Iterable[Conversation]) -> list[Conversation]:
    return [each for each in threads if each.label and each.source]


def labeled_replies(threads: Iterable[Conversation]) -> list[LabeledReply]:
    """Return the replies with a stance. A lone text with a stance counts as one."""
    return [
        LabeledReply(each.thread_id, each.event, post.text, each.stances[post.id])
        for each in threads
        for post in each.posts
        if post.id in each.stances
        and (not post.is_source or (len(each.posts) == 1 and each.origin is not None))
    ]
