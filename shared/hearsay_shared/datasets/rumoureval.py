"""RumourEval 2019's events and labels. Every one of its threads is a rumor.

{twitter-english,twitter-en-test-data}/<event>/<thread>
reddit-{training,dev,test}-data/<thread>
{train,dev,final-eval}-key.json     each post's stance, and each thread's veracity
"""

from dataclasses import dataclass, field

import msgspec

from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.datasets.file_tree import Parts
from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.fields import JsonObject
from hearsay_shared.labels import Label, Split, Stance, Veracity

NAME = "rumoureval"
REDDIT = "reddit"
KEY_FILES = {
    "train-key.json": Split.TRAIN,
    "dev-key.json": Split.DEV,
    "final-eval-key.json": Split.TEST,
}
_TWITTER_FOLDERS = ("twitter-english", "twitter-en-test-data")
_REDDIT_FOLDERS = ("reddit-training-data", "reddit-dev-data", "reddit-test-data")


class _Key(msgspec.Struct):
    stances: dict[str, Stance] = msgspec.field(name="subtaskaenglish")
    veracities: dict[str, Veracity] = msgspec.field(name="subtaskbenglish")


def event_of(folder: Parts) -> str | None:
    """Return the event, or None outside RumourEval's layout. Reddit counts as one event."""
    if len(folder) > 2 and folder[-3] in _TWITTER_FOLDERS:
        return folder[-2]
    return REDDIT if len(folder) > 1 and folder[-2] in _REDDIT_FOLDERS else None


@dataclass
class AnswerKeys:
    """The labels of all the key files read so far."""

    stances: dict[str, Stance] = field(default_factory=dict)
    threads: dict[str, tuple[Veracity, Split]] = field(default_factory=dict)

    def read(self, file_name: str, record: JsonObject) -> None:
        try:
            key = msgspec.convert(record, _Key)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise BadRecordError(str(error)) from error
        self.stances |= key.stances
        split = KEY_FILES[file_name]
        self.threads |= {thread: (veracity, split) for thread, veracity in key.veracities.items()}

    def label(self, conversation: Conversation) -> None:
        if found := self.threads.get(conversation.thread_id):
            veracity, conversation.split = found
            conversation.label = Label(True, veracity)
            conversation.stances = {
                post.id: self.stances[post.id]
                for post in conversation.posts
                if post.id in self.stances
            }
