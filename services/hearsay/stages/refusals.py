"""Which records a stage refuses, and the dead letters that it makes of them."""

from collections.abc import Sequence

from msgspec.structs import replace

from hearsay.records import FeaturesRecord, PostRecord, Record, WindowRecord, encode
from hearsay.stages.names import Stage
from hearsay.store.database import Connection
from hearsay.store.posts.clashes import Clash, load_clashes
from hearsay.store.posts.posts import load_copies
from hearsay_shared.changes import clashes, is_platform_id
from hearsay_shared.errors import DeadLetter


def find_clashes(
    connection: Connection, messages: Sequence[PostRecord]
) -> tuple[set[Clash], set[Clash]]:
    """Return the known and the new clashes of these posts' threads.

    Origins can share a thread, as a file and a live feed do. Two different sources with one id
    show that they don't, and then the thread belongs to the origin whose source came first.
    """
    own = [each for each in messages if not is_platform_id(each.thread_id)]
    if not own:
        return set(), set()
    known, new = load_clashes(connection, {each.thread_id for each in own}), set()
    sources = [each for each in own if each.post.is_source]
    stored = load_copies(connection, (each.thread_id for each in sources)) if sources else []
    firsts = {post.id: (post, origin) for post, origin in stored if post.is_source}
    for each in sources:
        first, origin = firsts.setdefault(each.thread_id, (each.post, each.origin.name))
        if origin != each.origin.name and clashes(each.post, first):
            new.add((each.thread_id, each.origin.name))
    return known, new - known


def dead_letter(message: Record, reason: str) -> DeadLetter:
    """Make a letter that is the same however often the message is sent."""
    if isinstance(message, WindowRecord | FeaturesRecord):
        stage = Stage.FEATURES if isinstance(message, WindowRecord) else Stage.SCORER
        location = f"thread {message.thread_id}, revision {message.revision.number}"
        payload = encode(replace(message, revision=replace(message.revision, sent_at=None)))
        return DeadLetter(stage, location, reason, payload)
    if isinstance(message, PostRecord):
        post_id, payload = message.post.id, encode(replace(message, bulk=False, last=False))
        return DeadLetter(Stage.AGGREGATOR, f"post {post_id}", reason, payload, post_id)
    return DeadLetter(Stage.AGGREGATOR, str(message.__struct_config__.tag), reason, encode(message))
