"""From what a service gave to the messages that a runner takes."""

from collections.abc import Sequence

from hearsay.records import ChangeRecord, Origin, record_of
from hearsay.store.database import Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay_shared.errors import DeadLetter
from hearsay_shared.formats.fields import Parsed


def to_records(found: Sequence[Parsed], origin: Origin, database: Database) -> list[ChangeRecord]:
    """The refused records are in `dead_letters` when this returns."""
    if letters := [each for each in found if isinstance(each, DeadLetter)]:
        database.run(save_dead_letters, letters, origin.name)
    return [record_of(each, origin) for each in found if not isinstance(each, DeadLetter)]
