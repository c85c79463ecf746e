"""Read dead letters again, as after an upgrade or a correction of their payload."""

import io

from hearsay.messages import (
    ChangeMessage,
    FeaturesMessage,
    Origin,
    PostMessage,
    WindowMessage,
    decode,
    message_of,
)
from hearsay.stages.names import Stage
from hearsay.store.database import Connection
from hearsay.store.dead_letters import Stored
from hearsay.store.posts import load_copies
from hearsay_shared.changes import CONTRADICTION, contradicts
from hearsay_shared.datasets.post_file import read_post_file
from hearsay_shared.errors import BadRecordError, HearsayError
from hearsay_shared.formats.date_order import DateOrder


def reread(
    connection: Connection, letter: Stored, dates: DateOrder | None
) -> tuple[list[ChangeMessage], set[str]]:
    """The messages to send and the threads to score. Raise BadRecordError if it still fails."""
    content = letter.payload.encode()
    if letter.stage in (Stage.FEATURES, Stage.SCORER):
        # These were made from stored posts, so it is enough to have their thread scored.
        made: WindowMessage | FeaturesMessage = decode(content, WindowMessage | FeaturesMessage)
        if not load_copies(connection, [made.thread_id]):
            raise BadRecordError("the database has no such thread")
        return [], {made.thread_id}
    messages: list[ChangeMessage] = (
        [decode(content, ChangeMessage)]
        if letter.stage == Stage.AGGREGATOR
        else _read(letter, dates)
    )
    posts = {each.post.id: each.post for each in messages if isinstance(each, PostMessage)}
    if any(contradicts(posts[stored.id], stored) for stored, _ in load_copies(connection, posts)):
        raise BadRecordError(CONTRADICTION)
    return messages, {post.thread_id for post in posts.values()}


def _read(letter: Stored, dates: DateOrder | None) -> list[ChangeMessage]:
    lines = io.StringIO("\n".join(filter(None, [letter.header, letter.payload])))
    try:
        file = read_post_file(lines, "the payload", lambda: None, dates)
    except HearsayError as error:
        raise BadRecordError(str(error)) from error
    if file.refused:
        raise BadRecordError(file.refused[0].reason)
    return [
        message_of(change, Origin(letter.origin or "retry", next(iter(file.events.values()), None)))
        for _, change in file.changes
    ]
