"""The tracker puts alerting threads into claims, and decides which claims are news."""

from hearsay.claims.grouping import Grouper
from hearsay.claims.news import news_of
from hearsay.runtime import metrics
from hearsay.settings import Settings
from hearsay.stages.names import AlertScope, Stage
from hearsay.store.claims import tracking
from hearsay.store.database import Connection, Database
from hearsay.store.outbox.notices import add_notice

BATCH_SIZE = 1_000


class Tracker:
    """The stage from changed alerts to claims and notices. All of its state is in Postgres."""

    def __init__(self, database: Database, settings: Settings, scope: AlertScope) -> None:
        self._database, self._min_reach, self._scope = database, settings.min_reach, scope
        self._grouper = Grouper()

    def process(self) -> set[str]:
        """Handle the oldest batch of changed alerts in one transaction, and return its threads."""
        return self._database.run(self._track)

    def catch_up(self) -> None:
        while self.process():
            pass

    def _track(self, connection: Connection) -> set[str]:
        tracking.lock_claims(connection)
        notifying = self._scope is not AlertScope.QUIET
        changes = tracking.load_changes(connection, self._scope.live_values, notifying, BATCH_SIZE)
        if not (changed := set(changes.values())):
            return changed
        with metrics.working(Stage.ALERTER) as sample:
            changed -= self._grouper.group(connection, changed)
            sample.handled = len(changed)
        tracking.clear_changes(connection, [key for key in changes if changes[key] in changed])
        for claim in tracking.load_claims(connection, changed) if notifying else ():
            news = news_of(claim, self._min_reach)
            for notice in news.notices:
                add_notice(connection, notice)
            if news.announced_size != claim.announced_size:
                tracking.set_announced_size(connection, claim.claim_id, news.announced_size)
        return changed
