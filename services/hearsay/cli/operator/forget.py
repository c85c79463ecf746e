"""The command `hearsay forget`, which erases posts and authors."""

from typing import Annotated

import typer

from hearsay.display.terminal import counted, printable
from hearsay.feeds.addresses import parse_address
from hearsay.records import DeletionRecord
from hearsay.runners.factory import open_runner
from hearsay.settings import load_settings
from hearsay.stages.aggregator import Aggregator
from hearsay.store.database import open_database
from hearsay.store.erasure.deletions import count_erasable
from hearsay_shared.changes import Deletion
from hearsay_shared.errors import BadRecordError, HearsayError


def forget(
    posts: Annotated[
        list[str] | None, typer.Argument(metavar="POST", help="A post's id or address.")
    ] = None,
    authors: Annotated[
        list[str] | None,
        typer.Option("--author", metavar="NAME", help="An author's handle or id. Repeatable."),
    ] = None,
) -> None:
    """Erase posts, or all of an author's, and refuse them from now on. This cannot be undone."""
    try:
        deletions = [Deletion(post_id=_post_id(each)) for each in posts or ()]
        deletions += [Deletion(author=each.strip().removeprefix("@")) for each in authors or ()]
    except BadRecordError as error:
        raise HearsayError(str(error)) from None
    if not deletions:
        raise HearsayError("name a post, or an --author")
    settings = load_settings()
    with open_database(settings) as database:
        counts = [database.run(count_erasable, each) for each in deletions]
        # This uses no runner, since erasing must not wait for a worker or put a name into Kafka.
        windows = Aggregator(database).apply([DeletionRecord(deletion=d) for d in deletions])
        for deletion, count in zip(deletions, counts, strict=True):
            what = f"erased {counted(count, 'post')}" if count else "nothing was stored"
            print(
                printable(f"{deletion.name}: {what}. Any later copy will be refused."), flush=True
            )
        if windows:
            with open_runner(settings, database) as runner:
                runner.finish([each.thread_id for each in windows], lambda _: None)
            print(f"Scored {counted(len(windows), 'thread')} again.")


def _post_id(text: str) -> str:
    """Return the id in a post's address, or the text itself if it is no address."""
    if "/" not in text or (address := parse_address(text)) is None:
        if text.strip().startswith(("@", "http://", "https://")):
            raise HearsayError(f"{text} is not a post; for an author, use --author HANDLE")
        return text.strip()
    if address.post_id is None:
        raise HearsayError(
            f"{text} names its author by handle; give the post's at:// id, from the posts table"
        )
    return address.post_id
