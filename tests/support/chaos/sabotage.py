"""An aggregator that commits its offsets before it writes. The suite must catch it."""

import sys
import threading
from collections.abc import Sequence

from hearsay.cli.app import main
from hearsay.records import ChangeRecord, WindowRecord
from hearsay.stages.aggregator import Aggregator

_write = Aggregator.process


def _write_later(self: Aggregator, records: Sequence[ChangeRecord]) -> list[WindowRecord]:
    def write() -> None:
        _write(self, records)
        self.start()  # A sweep then sends the windows.

    threading.Timer(2, write).start()
    return []


if __name__ == "__main__":
    Aggregator.process = _write_later  # type: ignore[method-assign]
    sys.argv = ["hearsay", "worker", "aggregator"]
    main()
