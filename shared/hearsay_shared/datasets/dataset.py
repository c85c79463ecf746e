"""What a reader returns."""

from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct

from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.posts import Post


class Veracity(StrEnum):
    """What became of a rumor. FALSE means misinformation, and TRUE means later confirmed."""

    TRUE = "true"
    FALSE = "false"
    UNVERIFIED = "unverified"


class Label(Struct, frozen=True):
    is_rumor: bool
    veracity: Veracity | None = None


@dataclass
class Conversation:
    """All the distinct posts of a thread. Its source can be absent."""

    thread_id: str
    event: str | None
    posts: list[Post]
    label: Label | None = None
    dead_letters: list[DeadLetter] = field(default_factory=list)


@dataclass
class Dataset:
    name: str
    conversations: list[Conversation]

    @property
    def dead_letters(self) -> list[DeadLetter]:
        return [letter for each in self.conversations for letter in each.dead_letters]

    def find_event(self, name: str) -> str:
        """The event that a user means by `name`, or a HearsayError that lists the events."""
        events = sorted({each.event for each in self.conversations if each.event})
        for event in events:
            if event.casefold() == name.strip().casefold():
                return event
        known = f"it has {', '.join(events)}" if events else "it names no events"
        raise HearsayError(f"the data has no event named {name!r}; {known}")

    def only(self, event: str) -> "Dataset":
        event = self.find_event(event)
        return Dataset(self.name, [each for each in self.conversations if each.event == event])
