"""The grouping of the posts from any number of files into threads."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec
from more_itertools import first_true
from msgspec.structs import replace

from hearsay_shared.changes import (
    CONTRADICTION,
    AccountStatus,
    Deletion,
    Repost,
    contradicts,
    supersedes,
)
from hearsay_shared.datasets.dataset import Conversation, Dataset
from hearsay_shared.datasets.post_file import PostFile, read_post_file
from hearsay_shared.datasets.streams import name_of, read_lines
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.formats.table.columns import Purpose
from hearsay_shared.formats.table.date_order import DateOrder
from hearsay_shared.placement import Placement, aliases_of
from hearsay_shared.posts import Post, posting_order, storable_name


def read_post_files(
    paths: Sequence[Path], on_record: Callable[[], None], dates: DateOrder | None, purpose: Purpose
) -> Dataset:
    """Read the threads in the files' order, with the latest version of each undeleted post."""
    names = [name_of(path) for path in paths]
    if purpose is Purpose.SCORE and max(Counter(names).values()) > 1:
        names = [storable_name(str(path)) for path in paths]  # Texts with no id get the name.
    files = [
        read_post_file(read_lines(path), name, on_record, dates, purpose)
        for path, name in zip(paths, names, strict=True)
    ]
    found = [each for file in files for _, each in file.changes]
    more = f" and {len(files) - 1} more" if len(files) > 1 else ""
    dataset = Dataset(
        name=storable_name(files[0].name + more),
        conversations=[],
        reposts=list({each.id: each for each in found if isinstance(each, Repost)}.values()),
        deletions=[each for each in found if isinstance(each, Deletion)],
        refused=[letter for file in files for letter in file.refused],
        own_ids={post_id for file in files for post_id in file.own_ids},
        accounts=[each for each in found if isinstance(each, AccountStatus)],
    )
    posts, origins = _latest_versions(files, dataset.refused)
    placement = Placement(posts, {}, aliases_of(posts))
    threads: defaultdict[str, list[Post]] = defaultdict(list)
    for post in map(placement.place, _survivors(posts, dataset)):
        threads[post.thread_id].append(post)

    labels = {key: label for file in files for key, label in file.labels.items()}
    events = {key: event for file in files for key, event in file.events.items()}
    stances = {key: stance for file in files for key, stance in file.stances.items()}
    splits = {key: split for file in files for key, split in file.splits.items()}
    for thread_id, members in threads.items():
        members.sort(key=posting_order)
        ids = [thread_id, *(post.id for post in members)]
        conversation = Conversation(
            thread_id,
            first_true(map(events.get, ids)),
            members,
            first_true(map(labels.get, ids)),
            stances={key: stances[key] for key in ids[1:] if key in stances},
            split=first_true(map(splits.get, ids)),
            origin=first_true(map(origins.get, ids)),
        )
        dataset.conversations.append(conversation)
    return dataset


def _latest_versions(
    files: Sequence[PostFile], refused: list[DeadLetter]
) -> tuple[list[Post], dict[str, str]]:
    """Return each post's latest version, and the name of the first file that held it."""
    posts: dict[str, Post] = {}
    first: dict[str, PostFile] = {}
    for file in files:
        for location, post in file.changes:
            if not isinstance(post, Post):
                continue
            old, owner = posts.setdefault(post.id, post), first.setdefault(post.id, file)
            if old is post:
                continue
            if not contradicts(post, old):
                edit_ids = max(post.edit_ids, old.edit_ids, key=len)
                posts[post.id] = replace(post if supersedes(post, old) else old, edit_ids=edit_ids)
            elif owner is not file and post.id in file.own_ids:
                raise HearsayError(
                    f"the id {post.id} in {location} is that of another post in {owner.name}; "
                    "ids must be unique across files"
                )
            else:
                payload = msgspec.json.encode(post)
                refused.append(DeadLetter("reader", location, CONTRADICTION, payload, post.id))
    return list(posts.values()), {post_id: file.name for post_id, file in first.items()}


def _survivors(posts: Iterable[Post], dataset: Dataset) -> list[Post]:
    """Return the posts that no deletion names. Deleting one version deletes them all."""
    ids = {each.post_id for each in dataset.deletions if each.post_id}
    authors = {each.author for each in dataset.deletions if each.author}
    survivors = []
    for post in posts:
        versions = (post.id, *post.edit_ids)
        if not ids.isdisjoint(versions):
            dataset.deletions += (Deletion(post_id=each) for each in versions if each not in ids)
        elif post.author.id not in authors:
            survivors.append(post)
    return survivors
