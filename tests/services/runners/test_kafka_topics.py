"""What other producers and operators do to the topics, on a real broker."""

import os
import time
from contextlib import closing, suppress

import pytest
from kafka import KafkaProducer
from kafka.errors import TopicAlreadyExistsError

import invented
from deployments import deploy, eventually, messages
from hearsay.records import encode
from hearsay.runners.kafka.offsets import Offsets
from hearsay.runners.kafka.topics import Topics, open_admin
from hearsay.stages.names import PIPELINE, Stage
from stack.processes import running, worker_command


@pytest.fixture(scope="module")
def system(new_database_url, tmp_path_factory, kafka_address):
    logs = tmp_path_factory.mktemp("logs")
    with deploy(new_database_url(), logs, kafka_address, PIPELINE) as deployment:
        yield deployment
        assert [each.poll() for each in deployment.workers.values()] == [None] * 3


@pytest.fixture(scope="module")
def topics(system):
    return Topics.of(system.settings)


@pytest.fixture(scope="module")
def admin(topics):
    with open_admin(topics) as admin:
        yield admin


def produce(producer, topics, name, count=1, partition=0):
    records = map(encode, messages(invented.post(f"{name}-t{n}") for n in range(count)))
    topic = topics.read_by(Stage.AGGREGATOR)
    for each in [producer.send(topic, record, partition=partition) for record in records]:
        each.get()


def scored(system, name):
    return len(system.rows("SELECT FROM thread_scores WHERE thread_id LIKE :n", n=f"{name}-t%"))


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_batches_are_read_on_every_topic(system, topics, codec):
    with closing(KafkaProducer(**topics.connection, compression_type=codec)) as producer:
        produce(producer, topics, codec, 20)
        for stage in PIPELINE[1:]:
            producer.send(topics.read_by(stage), codec.encode() * 500).get()
    letters = "SELECT FROM dead_letters WHERE payload LIKE :start"
    eventually(
        lambda: (scored(system, codec), len(system.rows(letters, start=f"{codec}%"))) == (20, 2)
    )


def test_aborted_posts_are_not_stored_and_markers_hold_up_nothing(system, topics, admin):
    with closing(KafkaProducer(**topics.connection, transactional_id=topics.prefix)) as producer:
        producer.init_transactions()
        for number, keep in enumerate((False, True, False, True, False)):
            producer.begin_transaction()
            produce(producer, topics, f"{'kept' if keep else 'aborted'}-t{number}", 3, partition=1)
            (producer.commit_transaction if keep else producer.abort_transaction)()
            eventually(lambda: not Offsets(admin, topics).lags()[Stage.AGGREGATOR])
    system.deliver(invented.thread("after", 2))
    assert (scored(system, "kept"), scored(system, "aborted")) == (6, 0)


def test_an_added_partition_is_read(system, topics, admin):
    admin.create_partitions({topics.read_by(Stage.AGGREGATOR): 7})
    eventually(lambda: len(Offsets(admin, topics).positions()) == 19)
    with closing(KafkaProducer(**topics.connection)) as producer:
        produce(producer, topics, "added", partition=6)
    eventually(lambda: scored(system, "added"))


def test_topics_that_are_made_again_are_read_from_their_start(system, topics, admin):
    def create(name):
        with suppress(TopicAlreadyExistsError):
            return admin.create_topics({name: {"num_partitions": 6}})

    names = list(map(topics.read_by, PIPELINE))
    with closing(KafkaProducer(**topics.connection)) as producer:
        produce(producer, topics, "old", 30)
    eventually(lambda: scored(system, "old") == 30)
    admin.delete_topics(names)
    for name in names:
        eventually(lambda name=name: create(name))
    admin.wait_for_topics(names)
    with closing(KafkaProducer(**topics.connection)) as producer:
        produce(producer, topics, "new", 200)  # At once, and past the old topic's last offset.
    eventually(lambda: scored(system, "new") == 200)


@pytest.mark.parametrize("seconds", [0.04, 0.15])
def test_an_aggregator_that_is_stopped_while_it_joins_logs_no_error(system, tmp_path, seconds):
    log, own = tmp_path / "log", {"HEARSAY_TOPIC_PREFIX": f"own-{system.settings.topic_prefix}"}
    with running(
        worker_command("aggregator"), log, os.environ | system.environment | own
    ) as worker:
        while " is reading " not in log.read_text() and worker.poll() is None:
            time.sleep(0.01)
        time.sleep(seconds)
    assert (worker.returncode, len(log.read_text().splitlines())) == (0, 1)
