"""The threads, labels and broken records that a reader returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from hearsay_shared.changes import AccountStatus, Deletion, Repost
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.labels import Label, Split, Stance
from hearsay_shared.posts import Post


@dataclass
class Conversation:
    """All the distinct posts of one thread, with its labels. The source can be absent."""

    thread_id: str
    event: str | None
    posts: list[Post]
    label: Label | None = None
    dead_letters: list[DeadLetter] = field(default_factory=list)
    stances: dict[str, Stance] = field(default_factory=dict)
    """The stances by post id, where the data set has them."""
    split: Split | None = None
    """The thread's part in the data set's own division, if it has one."""
    claim: str | None = None
    """What the rumor says, in the data set's words."""
    origin: str | None = None
    """The name of its file, if it came from a file of posts."""

    @property
    def source(self) -> Post | None:
        return next((post for post in self.posts if post.is_source), None)


@dataclass
class Dataset:
    """The threads of one or more inputs, with the reposts and deletions among them."""

    name: str
    conversations: list[Conversation]
    reposts: list[Repost] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    refused: list[DeadLetter] = field(default_factory=list)
    """Broken records that belong to no known thread."""
    own_ids: set[str] = field(default_factory=set)
    """The ids that plain rows gave. Unlike a platform's, they can clash with another file's."""
    accounts: list[AccountStatus] = field(default_factory=list)

    @property
    def dead_letters(self) -> list[DeadLetter]:
        in_threads = [letter for each in self.conversations for letter in each.dead_letters]
        return in_threads + self.refused

    def only(self, event: str) -> "Dataset":
        event = find_event(event, self.conversations)
        kept = [each for each in self.conversations if each.event == event]
        ids = {post.id for each in kept for post in each.posts}
        reposts = [each for each in self.reposts if each.original_id in ids]
        return replace(self, conversations=kept, reposts=reposts)


def find_event(name: str, conversations: Iterable[Conversation]) -> str:
    """Return the event that a user means by `name`, or raise HearsayError with a list of all."""
    events = sorted({each.event for each in conversations if each.event})
    for event in events:
        if event.casefold() == name.strip().casefold():
            return event
    known = f"it has {', '.join(events)}" if events else "it names no events"
    raise HearsayError(f"the data has no event named {name!r}; {known}")
