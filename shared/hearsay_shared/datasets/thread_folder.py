"""A thread's folder, which PHEME and RumourEval lay out alike.

    <thread>/
        source-tweets/<id>.json     or "source-tweet"
        reactions/<id>.json         or "replies"; can be absent, and can repeat the source
        annotation.json             only in PHEME's nine-event release

`structure.json` omits posts, so each post's own parent id is used instead.
"""

from dataclasses import dataclass, field

from msgspec.structs import replace

from hearsay_shared.datasets import pheme
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.datasets.file_tree import MAX_FILE_BYTES, Parts
from hearsay_shared.errors import BadRecordError, DeadLetter
from hearsay_shared.formats.fields import JsonObject, parse_object
from hearsay_shared.formats.reddit import is_reddit, parse_reddit
from hearsay_shared.formats.x.v1 import parse_tweet
from hearsay_shared.labels import Label
from hearsay_shared.posts import Post, distinct, posting_order, storable_name

_SOURCE_FOLDERS = ("source-tweets", "source-tweet")
_POST_FOLDERS = (*_SOURCE_FOLDERS, "reactions", "replies")
_ANNOTATION = "annotation.json"


def folder_of(file: Parts) -> Parts | None:
    """Return the thread's folder that a file belongs to, or None for a file that is not read."""
    if not file or file[-1].startswith(".") or not file[-1].lower().endswith(".json"):
        return None
    if file[-1] == _ANNOTATION:
        return file[:-1]
    return file[:-2] if len(file) > 1 and file[-2] in _POST_FOLDERS else None


@dataclass
class ThreadFolder:
    """One thread's files, which an archive can hold in any order."""

    path: Parts
    has_posts: bool = False
    source_name: str | None = None
    sources: list[Post] = field(default_factory=list)
    replies: list[tuple[str, Post]] = field(default_factory=list)
    annotation: pheme.Annotation = field(default_factory=pheme.Annotation)
    dead_letters: list[DeadLetter] = field(default_factory=list)

    def read(self, file: Parts, content: bytes) -> Post | None:
        """Take in one file, and return its post if that is a source."""
        entry, name = file[len(self.path)], file[-1][: -len(".json")]
        self.has_posts |= entry != _ANNOTATION
        if entry in _SOURCE_FOLDERS:
            self.source_name = name
        try:
            record = parse_file(content)
            if entry == _ANNOTATION:
                self.annotation = pheme.read_annotation(record)
                return None
            post = parse_reddit(record) if is_reddit(record) else parse_tweet(record)
            if entry in _SOURCE_FOLDERS:
                self.sources.append(post)
                return post
            self.replies.append((name, post))
        except BadRecordError as error:
            location = "/".join((*self.path[-1:], *file[len(self.path) :]))
            self.dead_letters.append(DeadLetter("reader", location, str(error), content, name))
        return None

    def conversation(self, event: str | None, label: Label | None) -> Conversation:
        # Thread folders are named for their source, but users rename them.
        sources = sorted(self.sources, key=posting_order)
        folder_name = self.path[-1] if self.path else "unnamed"
        thread_id = sources[0].id if sources else storable_name(self.source_name or folder_name)

        # A copy of the source among the reactions has another profile. It never counts, even if
        # the source is broken: mending that file must give the same result as a clean one.
        replies = [post for _, post in sorted(self.replies, key=lambda named: named[0])]
        posts = distinct([*sources, *(post for post in replies if post.id != thread_id)])
        return Conversation(
            thread_id=thread_id,
            event=event and storable_name(event),
            posts=[
                post if post.id == thread_id else replace(post, thread_id=thread_id, url=None)
                for post in posts
            ],
            label=label,
            dead_letters=self.dead_letters,
            claim=self.annotation.claim,
        )


def parse_file(content: bytes) -> JsonObject:
    if len(content) > MAX_FILE_BYTES:
        raise BadRecordError(f"the file is larger than {MAX_FILE_BYTES:,} bytes")
    return parse_object(content)
