"""Either runner, set up as a user would set it up."""

import os
import time
import uuid
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace
from sqlalchemy import text

from hearsay.records import Origin, PostRecord, record_of
from hearsay.runners.factory import open_runner
from hearsay.settings import Settings
from hearsay.stages.names import Stage
from hearsay.store.database import open_database
from hearsay.store.operations.workers import live_workers
from stack.processes import running, worker_command


@contextmanager
def connect(url):
    """A database with `rows(query)` added."""
    with open_database(Settings(database_url=url)) as database:

        def rows(query, **values):
            with database.engine.begin() as connection:
                result = connection.execute(text(query), values)
                return [tuple(row) for row in result] if result.returns_rows else None

        database.rows = rows
        yield database


def messages(changes, bulk=True, **origin):
    records = [record_of(each, Origin("test", "event", **origin)) for each in changes]
    return [replace(each, bulk=bulk) if isinstance(each, PostRecord) else each for each in records]


def eventually(check, meanwhile=lambda: None):
    """Wait for another process. The limit only ends a test that would hang."""
    deadline = time.monotonic() + 120
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        meanwhile()
        time.sleep(0.1)
    return result


class Deployment:
    def __init__(self, database, settings, logs, cleanup):
        self.database, self.settings = database, settings
        self.rows = database.rows
        self.workers = {}
        self._logs, self._cleanup = logs, cleanup
        self.environment = {"HEARSAY_DATABASE_URL": settings.database_url.get_secret_value()}
        if settings.kafka:
            self.environment["HEARSAY_KAFKA"] = settings.kafka
            self.environment["HEARSAY_TOPIC_PREFIX"] = settings.topic_prefix

    def start(self, stage):
        process = running(worker_command(stage), self.log(stage), os.environ | self.environment)
        self.workers[stage] = self._cleanup.enter_context(process)

    def stop(self):
        self._cleanup.close()

    def log(self, stage):
        return self._logs / f"{stage}.log"

    def runner(self):
        return open_runner(self.settings, self.database)

    def deliver(self, *batches):
        with self.runner() as runner:
            for batch in batches:
                runner.send(messages(batch))
            threads = {each.thread_id for batch in batches for each in messages(batch)}
            runner.finish(threads, lambda _: None)


@contextmanager
def deploy(url, logs, kafka=None, stages=tuple(Stage)):
    settings = Settings(database_url=url, kafka=kafka, topic_prefix=f"{uuid.uuid4().hex}.")
    with connect(url) as database, ExitStack() as cleanup:
        deployment = Deployment(database, settings, logs, cleanup)
        if kafka:
            for stage in stages:
                deployment.start(stage)
            prefix = settings.topic_prefix
            eventually(lambda: len(database.run(live_workers, prefix)) == len(stages))
        yield deployment


def rows_read(database, work, *arguments):
    """Count the rows that some work reads from tables. Unlike its time, that is repeatable."""
    query = text("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables")
    database.rows("ANALYZE")
    with database.engine.begin() as connection:
        before = connection.scalar(query)
        work(connection, *arguments)
        return connection.scalar(query) - before


def everything(database):
    """All that is stored, as one text."""
    return "\n".join(row for rows in snapshot(database).values() for _, row in rows)


def snapshot(database):
    """Every stored row, with the transaction that last wrote it."""
    tables = database.rows(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public' "
        "AND tablename NOT IN ('workers', 'pipeline_samples')"
    )
    return {
        table: sorted(database.rows(f"SELECT xmin::text, t::text FROM {table} t"))
        for (table,) in tables
    }
