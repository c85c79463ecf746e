"""The rereading of dead letters, as after an upgrade or a correction of their payload."""

import io
from collections.abc import Callable, Mapping
from contextlib import ExitStack

from hearsay.records import (
    ChangeRecord,
    FeaturesRecord,
    Origin,
    PostRecord,
    WindowRecord,
    decode,
    record_of,
)
from hearsay.runners.factory import open_runner
from hearsay.settings import Settings
from hearsay.stages.names import Stage
from hearsay.stages.post_writer import find_clashes
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import (
    StoredLetter,
    load_dead_letters,
    mark_retrying,
    remove_retried,
)
from hearsay.store.posts.posts import load_posts_with_origins
from hearsay.store.scores.due import try_again
from hearsay_shared.changes import CLASH, CONTRADICTION, contradicts
from hearsay_shared.datasets.post_file import read_post_file
from hearsay_shared.errors import BadRecordError, HearsayError
from hearsay_shared.formats.table.date_order import DateOrder
from hearsay_shared.resources.batches import bounded

_AT_ONCE = 200


def retry_letters(
    settings: Settings,
    database: Database,
    sizes: Mapping[str, int],
    dates: DateOrder | None,
    on_failure: Callable[[str, str], None],
) -> int:
    """Apply, remove and count the letters that now work. `sizes` maps their digests to sizes."""
    applied, runner = 0, None
    with ExitStack() as cleanup:
        for digests in bounded(sizes, sizes.__getitem__, _AT_ONCE):
            working = {}
            for letter in database.run(load_dead_letters, digests):
                try:
                    working[letter.digest] = database.run(_reread, letter, dates)
                except BadRecordError as error:
                    on_failure(letter.digest, str(error))
            if working:
                runner = runner or cleanup.enter_context(open_runner(settings, database))
                database.run(mark_retrying, working)
                runner.send([record for records, _ in working.values() for record in records])
                runner.finish({key for _, keys in working.values() for key in keys}, lambda _: None)
                applied += database.run(remove_retried, working)
    return applied


def _reread(
    connection: Connection, letter: StoredLetter, dates: DateOrder | None
) -> tuple[list[ChangeRecord], set[str]]:
    """Return the records to send and the threads to score, or raise BadRecordError again."""
    content = letter.payload.encode()
    if letter.stage in (Stage.FEATURES, Stage.SCORER):
        # A window or its features came from stored posts, so scoring the thread is enough.
        made: WindowRecord | FeaturesRecord = decode(content, WindowRecord | FeaturesRecord)
        if not load_posts_with_origins(connection, [made.thread_id]):
            raise BadRecordError("the database has no such thread")
        try_again(connection, made.thread_id)
        return [], {made.thread_id}
    records: list[ChangeRecord] = (
        [decode(content, ChangeRecord)]
        if letter.stage == Stage.AGGREGATOR
        else _parse_payload(letter, dates)
    )
    arrivals = [each for each in records if isinstance(each, PostRecord)]
    known = {clash for clash, is_new in find_clashes(connection, arrivals).items() if not is_new}
    if any((each.thread_id, each.origin.name) in known for each in arrivals):
        raise BadRecordError(CLASH)
    posts = {each.post.id: each.post for each in arrivals}
    if any(
        contradicts(posts[stored.id], stored)
        for stored, _ in load_posts_with_origins(connection, posts)
    ):
        raise BadRecordError(CONTRADICTION)
    return records, {post.thread_id for post in posts.values()}


def _parse_payload(letter: StoredLetter, dates: DateOrder | None) -> list[ChangeRecord]:
    lines = io.StringIO("\n".join(filter(None, [letter.header, letter.payload])))
    try:
        file = read_post_file(lines, "the payload", lambda: None, dates)
    except HearsayError as error:
        raise BadRecordError(str(error)) from error
    if file.refused:
        raise BadRecordError(file.refused[0].reason)
    return [
        record_of(change, Origin(letter.origin or "retry", next(iter(file.events.values()), None)))
        for _, change in file.changes
    ]
