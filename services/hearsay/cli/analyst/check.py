"""`hearsay check`."""

from typing import Annotated

import typer

from hearsay_shared.errors import HearsayError
from hearsay_shared.scores import Head


def check(
    url: Annotated[str, typer.Argument(metavar="URL", help="Any post of the conversation.")],
    replies: Annotated[
        int, typer.Option(min=0, metavar="N", help="On X, where each costs: fetch about this many.")
    ] = 100,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole explanation as JSON.")
    ] = False,
) -> None:
    """Fetch one conversation from Bluesky or X, score it, and explain it."""
    from hearsay.cli.analyst.report import print_json, print_report
    from hearsay.feeds.addresses import parse_address
    from hearsay.feeds.bluesky import conversation as bluesky
    from hearsay.feeds.conversion import to_records
    from hearsay.feeds.x import conversation as x
    from hearsay.records import Origin
    from hearsay.runners.factory import open_runner
    from hearsay.settings import load_settings
    from hearsay.store.database import open_database
    from hearsay.store.scores.explanations import load_explanation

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
        messages = to_records(found, Origin("check"), database)
        with open_runner(settings, database) as runner:
            runner.send(messages)
            runner.finish([thread_id], lambda _: None)
        explanation = database.run(load_explanation, thread_id)
    (print_json if as_json else print_report)(explanation, Head.RUMOR, None)
