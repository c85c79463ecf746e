"""The reader of any input: PHEME and RumourEval, whole or in part, and files of posts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import count
from pathlib import Path

from more_itertools import map_reduce, partition

from hearsay_shared.datasets import pheme, rumoureval
from hearsay_shared.datasets.dataset import Conversation, Dataset
from hearsay_shared.datasets.file_tree import Parts, is_file_tree, read_files
from hearsay_shared.datasets.grouping import read_post_files
from hearsay_shared.datasets.streams import STANDARD_INPUT
from hearsay_shared.datasets.thread_folder import ThreadFolder, folder_of, parse_file
from hearsay_shared.errors import BadRecordError, HearsayError, reading_from
from hearsay_shared.formats.table.columns import Purpose
from hearsay_shared.formats.table.date_order import DateOrder
from hearsay_shared.labels import Label
from hearsay_shared.posts import Post, distinct, storable_name
from hearsay_shared.resources import limits
from hearsay_shared.resources.memory import MemoryGuard


def read_dataset(
    paths: Sequence[Path],
    on_record: Callable[[], None] = lambda: None,
    dates: DateOrder | None = None,
    on_source: Callable[[Post], None] = lambda _: None,
) -> Dataset:
    """Read every thread under the paths. A thread that occurs twice is merged.

    A broken post becomes a dead letter. A path that is absent, damaged, ambiguous or without
    posts raises HearsayError. `on_source` is called with each thread folder's source.
    """
    return combine(read_datasets(paths, on_record, dates, on_source))


def read_datasets(
    paths: Sequence[Path],
    on_record: Callable[[], None] = lambda: None,
    dates: DateOrder | None = None,
    on_source: Callable[[Post], None] = lambda _: None,
    purpose: Purpose = Purpose.REPLAY,
) -> list[Dataset]:
    """Read as `read_dataset` does, but keep PHEME, RumourEval and the files of posts apart."""
    require_paths(paths)
    on_record = _with_limits(on_record)
    files, trees = map(list, partition(lambda p: p != STANDARD_INPUT and is_file_tree(p), paths))
    from_files = [read_post_files(files, on_record, dates, purpose)] if files else []
    found: defaultdict[str, list[Conversation]] = defaultdict(list)
    keys = rumoureval.AnswerKeys()
    for path in trees:
        for folder in _read_thread_folders(path, keys, on_record, on_source):
            if event := rumoureval.event_of(folder.path):
                found[rumoureval.NAME].append(folder.conversation(event, Label(is_rumor=True)))
            else:
                label = pheme.label_of(folder.path, folder.annotation)
                found[pheme.NAME].append(folder.conversation(pheme.event_of(folder.path), label))
    for conversation in found.get(rumoureval.NAME, ()):
        keys.label(conversation)
    return [Dataset(name, _merge_repeats(found[name])) for name in sorted(found)] + from_files


def combine(datasets: Sequence[Dataset]) -> Dataset:
    return Dataset(
        name=storable_name("+".join(each.name for each in datasets)),
        conversations=_merge_repeats([c for each in datasets for c in each.conversations]),
        reposts=[repost for each in datasets for repost in each.reposts],
        deletions=[deletion for each in datasets for deletion in each.deletions],
        refused=[letter for each in datasets for letter in each.refused],
        own_ids={post_id for each in datasets for post_id in each.own_ids},
        accounts=[status for each in datasets for status in each.accounts],
    )


def require_paths(paths: Sequence[Path]) -> None:
    for path in paths:
        with reading_from(path):
            try:
                if path != STANDARD_INPUT:
                    path.stat()
            except FileNotFoundError:
                raise HearsayError(f"{path} does not exist") from None


def _with_limits(on_record: Callable[[], None]) -> Callable[[], None]:
    numbers, memory = count(1), MemoryGuard()

    def counted() -> None:
        if next(numbers) > limits.MAX_RECORDS:
            raise HearsayError(f"the input has more than {limits.MAX_RECORDS:,} records; split it")
        memory.check()
        on_record()

    return counted


def _read_thread_folders(
    path: Path,
    keys: rumoureval.AnswerKeys,
    on_file: Callable[[], None],
    on_source: Callable[[Post], None],
) -> list[ThreadFolder]:
    folders: dict[Parts, ThreadFolder] = {}
    zipped = []

    def wanted(file: Parts) -> bool:
        name = file[-1] if file else ""
        if name.endswith(".zip") and not name.startswith("."):
            zipped.append(name)
        return name in rumoureval.KEY_FILES or folder_of(file) is not None

    for file, content in read_files(path, wanted):
        if (folder := folder_of(file)) is not None:
            if folder not in folders:
                folders[folder] = ThreadFolder(folder)
            if source := folders[folder].read(file, content):
                on_source(source)
        else:
            try:
                keys.read(file[-1], parse_file(content))
            except BadRecordError as error:
                raise HearsayError(f"{file[-1]} in {path} is damaged: {error}") from error
        on_file()
    if threads := [folders[each] for each in sorted(folders) if folders[each].has_posts]:
        return threads
    if zipped:  # RumourEval's download is a tar archive of zip archives.
        raise HearsayError(f"{path} holds {min(zipped)} and no thread: unpack its zip files first")
    raise HearsayError(
        f"{path} is not a data set: it holds no thread (a source-tweets folder). "
        "If it holds files of posts, name those"
    )


def _merge_repeats(conversations: Sequence[Conversation]) -> list[Conversation]:
    copies = map_reduce(conversations, lambda each: each.thread_id)
    return [reduce(_merge, copies[thread_id]) for thread_id in sorted(copies)]


def _merge(earlier: Conversation, later: Conversation) -> Conversation:
    labels = [each.label for each in (earlier, later) if each.label]
    return Conversation(
        thread_id=earlier.thread_id,
        event=earlier.event or later.event,
        posts=distinct(earlier.posts + later.posts),
        label=max(labels, key=lambda label: label.veracity is not None, default=None),
        dead_letters=list(dict.fromkeys(earlier.dead_letters + later.dead_letters)),
        stances=later.stances | earlier.stances,
        split=earlier.split or later.split,
        claim=earlier.claim or later.claim,
        origin=earlier.origin and later.origin,
    )
