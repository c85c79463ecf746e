"""The choice between the two runners."""

from collections.abc import Iterator
from contextlib import contextmanager

from hearsay.runners.runner import Runner
from hearsay.settings import Settings
from hearsay.stages.names import AlertScope
from hearsay.store.database import Database


@contextmanager
def open_runner(
    settings: Settings, database: Database, scope: AlertScope = AlertScope.QUIET
) -> Iterator[Runner]:
    """Open the runner that the settings ask for. Alerts within `scope` reach people meanwhile.

    Raise HearsayError if the model, the broker, the workers or a channel are unusable.
    """
    # Each runner imports only its own heavy libraries.
    if settings.kafka:
        from hearsay.runners.kafka.runner import KafkaRunner

        with KafkaRunner.open(settings, database, scope) as runner:
            yield runner
    else:
        from hearsay.runners.embedded.runner import EmbeddedRunner

        with EmbeddedRunner.open(settings, database, scope) as embedded:
            yield embedded
