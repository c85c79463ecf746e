"""PHEME, in either public release: whole, or one event's or one thread's folder.

    <event>[-all-rnr-threads]/{rumours,non-rumours}/<thread>/
        source-tweets/<id>.json     "source-tweet" in the five-event release
        reactions/<id>.json         can be absent, and can repeat the source
        annotation.json             only in the nine-event release

`structure.json` omits tweets, so each tweet's own parent id is used instead.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hearsay_shared.datasets.dataset import Conversation, Dataset, Label, Veracity
from hearsay_shared.datasets.files import MAX_FILE_BYTES, Parts, read_files
from hearsay_shared.errors import BadRecordError, DeadLetter, HearsayError
from hearsay_shared.formats.twitter_v1 import parse_object, parse_tweet
from hearsay_shared.posts import MAX_NAME_LENGTH, Post, posting_order, storable

_SOURCE_FOLDERS = ("source-tweets", "source-tweet")
# RumourEval has PHEME's layout but for this name. Skipping the folder would lose every reply.
_FOREIGN_FOLDER = "replies"
_TWEET_FOLDERS = (*_SOURCE_FOLDERS, "reactions", _FOREIGN_FOLDER)
_ANNOTATION = "annotation.json"
_IS_RUMOR_BY_FOLDER = {"rumours": True, "non-rumours": False}
_IS_RUMOR_BY_ANNOTATION = {"rumour": True, "nonrumour": False}


def read_pheme(paths: Sequence[Path], on_file: Callable[[], None] = lambda: None) -> Dataset:
    """Read every thread under the paths. One that occurs twice is merged.

    A broken file becomes a dead letter of its thread. A path that is absent, damaged or without
    threads raises HearsayError.
    """
    require_paths(paths)
    conversations: dict[str, Conversation] = {}
    for path in paths:
        folders: defaultdict[Parts, _ThreadFolder] = defaultdict(_ThreadFolder)
        for parts, content in read_files(path, _is_pheme_file):
            if parts[-2:-1] == (_FOREIGN_FOLDER,):
                raise HearsayError(
                    f"{path} is not a data set in PHEME's layout: it has replies/ for reactions/"
                )
            depth = 1 if parts[-1] == _ANNOTATION else 2
            folders[parts[:-depth]].read(parts, depth, content)
            on_file()
        threads = sorted(parts for parts, folder in folders.items() if folder.has_tweets)
        if not threads:
            raise HearsayError(
                f"{path} is not a data set: it holds no PHEME thread (a source-tweets folder)"
            )
        for parts in threads:
            found = folders.pop(parts).conversation(parts)
            earlier = conversations.get(found.thread_id)
            conversations[found.thread_id] = _merge(earlier, found) if earlier else found
    return Dataset("pheme", sorted(conversations.values(), key=lambda each: each.thread_id))


def require_paths(paths: Sequence[Path]) -> None:
    for path in paths:
        try:
            path.stat()
        except FileNotFoundError:
            raise HearsayError(f"{path} does not exist") from None
        except OSError as error:
            raise HearsayError(f"cannot read {path}: {error.strerror}") from error


def _is_pheme_file(parts: Parts) -> bool:
    if not parts or parts[-1].startswith(".") or not parts[-1].lower().endswith(".json"):
        return False
    return parts[-1] == _ANNOTATION or (len(parts) > 1 and parts[-2] in _TWEET_FOLDERS)


@dataclass
class _ThreadFolder:
    """One thread's files, which an archive can hold in any order."""

    has_tweets: bool = False
    source_name: str | None = None
    sources: list[Post] = field(default_factory=list)
    replies: list[tuple[str, Post]] = field(default_factory=list)
    annotated_as_rumor: bool | None = None
    veracity: Veracity | None = None
    dead_letters: list[DeadLetter] = field(default_factory=list)

    def read(self, parts: Parts, depth: int, content: bytes) -> None:
        kind, name = parts[-depth], parts[-1][: -len(".json")]
        self.has_tweets |= kind != _ANNOTATION
        if kind in _SOURCE_FOLDERS:
            self.source_name = name
        try:
            if len(content) > MAX_FILE_BYTES:
                raise BadRecordError(f"the file is larger than {MAX_FILE_BYTES:,} bytes")
            record = parse_object(content)
            if kind == _ANNOTATION:
                self.annotated_as_rumor = _IS_RUMOR_BY_ANNOTATION.get(str(record.get("is_rumour")))
                self.veracity = _veracity(record)
            elif kind in _SOURCE_FOLDERS:
                self.sources.append(parse_tweet(record))
            else:
                self.replies.append((name, parse_tweet(record)))
        except BadRecordError as error:
            location = "/".join(parts[-depth - 1 :])
            self.dead_letters.append(DeadLetter("reader", location, str(error), content))

    def conversation(self, parts: Parts) -> Conversation:
        # Thread folders are named for their source, but users rename them.
        sources = sorted(self.sources, key=posting_order)
        folder_name = parts[-1] if parts else "unnamed"
        thread_id = sources[0].id if sources else _name(self.source_name or folder_name)

        # A copy of the source among the reactions has another profile. It never counts, even if
        # the source is broken: mending that file must give the same result as a clean one.
        replies = [post for _, post in sorted(self.replies, key=lambda named: named[0])]
        posts = _distinct([*sources, *(post for post in replies if post.id != thread_id)])

        # Where the folder and the annotation disagree, the folder decides.
        class_folder = parts[-2] if len(parts) > 1 else ""
        is_rumor = _IS_RUMOR_BY_FOLDER.get(class_folder, self.annotated_as_rumor)
        label = None if is_rumor is None else Label(is_rumor, self.veracity if is_rumor else None)
        in_event = class_folder in _IS_RUMOR_BY_FOLDER and len(parts) > 2
        return Conversation(
            thread_id=thread_id,
            event=_name(parts[-3].removesuffix("-all-rnr-threads")) if in_event else None,
            posts=[replace(post, thread_id=thread_id) for post in posts],
            label=label,
            dead_letters=self.dead_letters,
        )


def _name(file_name: str) -> str:
    return storable(file_name)[:MAX_NAME_LENGTH]


def _veracity(annotation: dict[str, Any]) -> Veracity | None:
    """Flags come as numbers or as text, and `true` can be absent."""
    if "misinformation" not in annotation and "true" not in annotation:
        return None
    false, true = (annotation.get(flag) in (1, "1") for flag in ("misinformation", "true"))
    if false and true:
        raise BadRecordError("the annotation calls the rumor both true and misinformation")
    return Veracity.FALSE if false else Veracity.TRUE if true else Veracity.UNVERIFIED


def _distinct(posts: list[Post]) -> list[Post]:
    first: dict[str, Post] = {}
    for post in posts:
        first.setdefault(post.id, post)
    return sorted(first.values(), key=posting_order)


def _merge(earlier: Conversation, later: Conversation) -> Conversation:
    labels = [each.label for each in (earlier, later) if each.label]
    return Conversation(
        thread_id=earlier.thread_id,
        event=earlier.event or later.event,
        posts=_distinct(earlier.posts + later.posts),
        label=max(labels, key=lambda label: label.veracity is not None, default=None),
        dead_letters=list(dict.fromkeys(earlier.dead_letters + later.dead_letters)),
    )
