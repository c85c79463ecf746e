"""The labeled texts that fine-tune the encoder."""

from typing import NamedTuple

from hearsay_model.encoder.readings import input_of
from hearsay_model.training.plan import LabeledReply
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.labels import Kind, Label, Stance
from hearsay_shared.scores import is_among
from hearsay_shared.threads import CHARACTERS_READ

# A plain yes or no stands for these chances, which are about the means of labelers' scores.
_USUAL_CHANCES = {True: 0.75, False: 0.08}


class LabeledText(NamedTuple):
    """A source with its kind and its chance of being a rumor, or a reply with its stance."""

    text: str
    chance: float = 0
    kind: Kind | None = None
    stance: Stance | None = None

    @classmethod
    def of_source(cls, thread: Conversation) -> "LabeledText":
        assert thread.source is not None
        text, label = input_of(thread.source.text[:CHARACTERS_READ]), thread.label
        return cls(text, chance_of(label), label.kind) if label else cls(text)

    @classmethod
    def of_reply(cls, reply: LabeledReply) -> "LabeledText":
        return cls(input_of(reply.text[:CHARACTERS_READ]), stance=reply.stance)

    @property
    def name(self) -> str:
        """The string whose hash an encoder keeps, to know what it has learned."""
        return f"{'reply' if self.stance else 'source'} {self.text}"

    def is_in(self, learned: bytes) -> bool:
        """Say whether the hashes of an encoder's learned texts include this one."""
        return is_among(self.name, learned)


def chance_of(label: Label) -> float:
    return _USUAL_CHANCES[label.is_rumor] if label.chance is None else label.chance
