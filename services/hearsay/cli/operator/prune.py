"""The command `hearsay prune`, which deletes old threads."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from hearsay.settings import load_settings
from hearsay.store.database import open_database
from hearsay.store.erasure import retention
from hearsay_shared.errors import HearsayError


def prune(
    older_than: Annotated[
        str | None,
        typer.Option(
            metavar="DAYS", help="Such as 90 or 90d.", show_default="HEARSAY_RETENTION_DAYS"
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
) -> None:
    """Delete the threads that have been quiet for a period, unless they have a verdict."""
    settings = load_settings()
    days = settings.retention_days
    if older_than is not None:
        if not (match := re.fullmatch(r"([1-9]\d{0,4}) ?(d|days?)?", older_than.strip().lower())):
            raise HearsayError("--older-than takes a number of days, such as 90 or 90d")
        days = int(match[1])
    if days is None:
        raise HearsayError("no period is set; give --older-than, or set HEARSAY_RETENTION_DAYS")
    before = datetime.now(UTC) - timedelta(days=days)
    with open_database(settings) as database:
        counts = database.run(retention.count_expired, before)
        if not dry_run:
            last = ""
            while reached := database.run(retention.prune_threads, before, last):
                last = reached
            database.run(retention.prune_threadless_rows, before)
    found = ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items())
    print(f"{'Would delete' if dry_run else 'Deleted'}, from before {before:%Y-%m-%d}: {found}.")
