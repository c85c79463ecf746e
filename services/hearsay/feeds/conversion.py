"""The conversion of what a feed has read into the records that a runner takes."""

from collections.abc import Sequence

from hearsay.records import ChangeRecord, Origin, record_of
from hearsay.store.database import Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay_shared.errors import DeadLetter
from hearsay_shared.formats.fields import Parsed


def to_records(parsed: Sequence[Parsed], origin: Origin, database: Database) -> list[ChangeRecord]:
    """Store the dead letters, and return the rest as records for a runner."""
    if letters := [each for each in parsed if isinstance(each, DeadLetter)]:
        database.run(save_dead_letters, letters, origin.name)
    return [record_of(each, origin) for each in parsed if not isinstance(each, DeadLetter)]
