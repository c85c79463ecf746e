"""What several commands share. Importing it stays cheap."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hearsay.settings import Settings
    from hearsay.store.database import Database


@contextmanager
def database_of_settings() -> Iterator["Database"]:
    from hearsay.settings import load_settings
    from hearsay.store.database import open_database

    with open_database(load_settings()) as database:
        yield database


def settings_for_scoring() -> "Settings":
    """Call this before the slow imports, so that an embedded model loads beside them."""
    from hearsay.runners.embedded.process import start_loading
    from hearsay.settings import load_settings

    if not (settings := load_settings()).kafka:
        start_loading()
    return settings
