"""The command `hearsay check`, which scores one conversation by its address."""

from typing import Annotated

import typer

from hearsay.cli.analyst.report import print_json, print_report
from hearsay.cli.options import AsJson
from hearsay.feeds.addresses import parse_address
from hearsay.feeds.bluesky import conversation as bluesky
from hearsay.feeds.live import to_records
from hearsay.feeds.x import conversation as x
from hearsay.records import Origin
from hearsay.runners.factory import open_runner
from hearsay.settings import load_settings
from hearsay.store.database import open_database
from hearsay.store.scores.explanations import load_explanation
from hearsay_shared.errors import HearsayError


def check(
    url: Annotated[str, typer.Argument(metavar="URL", help="Any post of the conversation.")],
    replies: Annotated[
        int, typer.Option(min=0, help="Fetch about this many on X, which bills each.")
    ] = 100,
    as_json: AsJson = False,
) -> None:
    """Fetch one conversation from Bluesky or X, score it, and explain it."""
    if (address := parse_address(url)) is None:
        raise HearsayError(
            "expected a post's address, like https://bsky.app/profile/NAME/post/KEY "
            "or https://x.com/NAME/status/ID"
        )
    settings = load_settings()
    with open_database(settings) as database:
        if address.actor:
            thread_id, found = bluesky.fetch_conversation(settings, address.actor, address.key)
        else:
            thread_id, found = x.fetch_conversation(settings, database, address.key, replies)
        records = to_records(found, Origin("check"), database)
        with open_runner(settings, database) as runner:
            runner.send(records)
            runner.finish([thread_id], lambda _: None)
        explanation = database.run(load_explanation, thread_id)
    (print_json if as_json else print_report)(explanation)
