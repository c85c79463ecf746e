"""What only the Kafka runner can get wrong, on a real broker."""

import json
import os
import shlex
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest
from faust.exceptions import NotReady
from faust.transport.drivers import aiokafka as faust_driver
from kafka import KafkaConsumer, KafkaProducer

import invented
from deployments import deploy, eventually, messages
from hearsay.records import encode
from hearsay.runners.kafka.faust_app import run_aggregator
from hearsay.runners.kafka.publisher import Publisher
from hearsay.runners.kafka.topics import Topics, open_admin
from hearsay.stages.aggregator import Aggregator
from hearsay.stages.names import PIPELINE, Stage
from hearsay.store.operations.workers import Worker, record_heartbeat
from hearsay_shared.posts import posting_order
from stack.broker import broker, free_port


@pytest.fixture(scope="module")
def system(new_database_url, tmp_path_factory, kafka_address):
    with deploy(new_database_url(), tmp_path_factory.mktemp("logs"), kafka_address) as deployment:
        yield deployment


def partitions_by_key(topics, stage):
    consumer = KafkaConsumer(
        topics.read_by(stage),
        bootstrap_servers=topics.brokers,
        auto_offset_reset="earliest",
        consumer_timeout_ms=2_000,
    )
    with closing(consumer):
        return {record.key: record.partition for record in consumer if record.key}


def test_both_clients_put_a_thread_on_the_same_partition(system):
    system.deliver([invented.post(f"key-é-{number}") for number in range(30)])
    by_stage = [partitions_by_key(Topics.of(system.settings), stage) for stage in PIPELINE]
    assert by_stage[0] == by_stage[1] == by_stage[2]
    assert len(set(by_stage[0].values())) == 6


def test_a_sweep_that_meets_the_stopped_producer_does_not_crash_a_stop(
    database, kafka_address, monkeypatch
):
    topics, stop = Topics([kafka_address], "stopping."), threading.Event()

    async def stopped(*_):
        stop.set()
        raise NotReady("Producer service not yet started")

    monkeypatch.setattr(faust_driver.Producer, "send", stopped)
    Aggregator(database).process(messages([invented.post("due")]))
    with open_admin(topics), ThreadPoolExecutor() as thread:
        thread.submit(run_aggregator, topics, database, stop).result()
    assert stop.is_set()
    assert database.rows("SELECT thread_id FROM due_threads") == [("due",)]


def test_bad_records_on_every_topic_are_dead_letters_and_the_rest_go_on(system):
    topics = Topics.of(system.settings)
    bad = [
        b"not json",
        b"not json",
        b"null",
        b"",
        None,
        b"\xff\0",
        b'{"version": 2}',
        b"[" * 99_999,
    ]
    good = encode(*messages([invented.post("neighbor", text="TEXT")]))
    bad += [
        good.replace(old, new)
        for old, new in (
            (b'"version":1', b'"version":2'),
            (b'"TEXT"', b"5"),
            (b"TEXT", rb"\u0000"),
            (b"TEXT", rb"\ud800"),
            (b'"2015-03-01T12', b'"9999-03-01T12'),
            (b'"id":"neighbor"', b'"id":"%s"' % (b"x" * 257)),
            (b'"bulk"', b'"x":%s%s,"bulk"' % (b"[" * 99_999, b"]" * 99_999)),
        )
    ]
    with closing(KafkaProducer(bootstrap_servers=topics.brokers)) as producer:
        for stage in PIPELINE:
            for value in bad:
                producer.send(topics.read_by(stage), value, key=b"neighbor").get()
    system.deliver(invented.thread("neighbor", 2))
    letters = system.rows("SELECT stage, count(*) FROM dead_letters GROUP BY 1 ORDER BY 1")
    assert letters == [(stage, len(bad)) for stage in PIPELINE]
    assert system.rows("SELECT post_count FROM thread_scores WHERE thread_id = 'neighbor'") == [
        (2,)
    ]


def test_no_worker_listens_on_a_port(system):
    system.deliver(invented.thread("quiet", 1))
    for process in map(system.workers.get, PIPELINE):
        states = [each.status for each in psutil.Process(process.pid).net_connections()]
        assert psutil.CONN_ESTABLISHED in states
        assert psutil.CONN_LISTEN not in states


@pytest.mark.parametrize(
    ("stage", "table"), [(Stage.AGGREGATOR, "posts"), (Stage.SCORER, "scores")]
)
def test_a_broken_table_ends_the_worker_and_commits_nothing(system, stage, table):
    thread_id = f"fails-in-{stage}"
    system.rows(f"ALTER TABLE {table} RENAME TO broken")
    with closing(Publisher(Topics.of(system.settings), Stage.AGGREGATOR)) as publisher:
        publisher.publish(messages(invented.thread(thread_id, 3)))
    assert system.workers[stage].wait(120) != 0

    system.rows(f"ALTER TABLE broken RENAME TO {table}")
    system.start(stage)
    # A sweep would send only the last of these, so all three prove that the batch came again.
    query = "SELECT post_count FROM score_history WHERE thread_id = :id ORDER BY 1"
    eventually(lambda: system.rows(query, id=thread_id) == [(1,), (2,), (3,)])
    assert system.rows("SELECT * FROM dead_letters WHERE payload LIKE '%fails-in%'") == []


def test_two_copies_of_each_worker_share_the_partitions_and_give_the_same_scores(
    new_database_url, kafka_address, tmp_path
):
    def shares(admin, stage):
        [group] = admin.describe_groups([topics.group(stage)]).values()
        assigned = (member["member_assignment"] or {} for member in group["members"])
        held = (each.get("assigned_partitions", []) for each in assigned)
        return sorted(sum(len(topic["partitions"]) for topic in each) for each in held)

    threads = [invented.thread(f"t{number}", 1 + number % 9, number % 2) for number in range(60)]
    posts = sorted((post for each in threads for post in each), key=posting_order)
    history = "SELECT thread_id || '/' || post_count, p_rumor FROM score_history"
    with deploy(new_database_url(), tmp_path) as embedded:
        embedded.deliver(posts)
        expected = dict(embedded.rows(history))
    with deploy(new_database_url(), tmp_path, kafka_address, PIPELINE * 2) as system:
        with open_admin(topics := Topics.of(system.settings)) as admin:
            eventually(lambda: [shares(admin, stage) for stage in PIPELINE] == [[3, 3]] * 3)
        system.deliver(posts)
        assert set(partitions_by_key(topics, Stage.SCORER).values()) == set(range(6))
        assert dict(system.rows(history)) == pytest.approx(expected, abs=1e-4)


def test_workers_outlast_a_restart_of_the_broker(java, new_database_url, tmp_path):
    port, posts = free_port(), invented.thread("t", 4)
    with ExitStack() as first_life:
        address = first_life.enter_context(broker(tmp_path / "kafka", port))
        with deploy(new_database_url(), tmp_path, address) as system:
            system.deliver(posts[:2])
            first_life.close()
            with broker(tmp_path / "kafka", port):
                system.deliver(posts[2:])
                assert system.rows("SELECT post_count FROM thread_scores") == [(4,)]
                assert [worker.poll() for worker in system.workers.values()] == [None] * 4
                system.stop()


def test_a_replay_names_the_workers_that_are_absent(hearsay, database, kafka_address, monkeypatch):
    monkeypatch.setenv("HEARSAY_KAFKA", kafka_address)
    database.run(record_heartbeat, Worker("a", Stage.FEATURES, "another-prefix.", "v"))
    assert hearsay("demo").failed_with("no worker is running for: aggregator, features, scorer")


def test_a_replay_refuses_a_model_that_the_workers_lack(system, hearsay, monkeypatch, second_model):
    for name, value in (system.environment | {"HEARSAY_MODEL": str(second_model)}).items():
        monkeypatch.setenv(name, value)
    assert hearsay("demo").failed_with("but the workers run")


def test_topics_are_made_once_by_many(kafka_address):
    topics = Topics([kafka_address], "twice.")
    with open_admin(topics), open_admin(topics) as admin:
        made = {name for name in admin.list_topics() if name.startswith("twice.")}
    assert made == {"twice.posts", "twice.threads", "twice.features"}


@pytest.mark.parametrize("command", [["demo"], ["worker", "aggregator"]])
def test_an_unreachable_broker_is_one_line(hearsay, database, monkeypatch, command):
    monkeypatch.setenv("HEARSAY_KAFKA", address := f"127.0.0.1:{free_port()}")
    assert hearsay(*command).failed_with(f"cannot reach Kafka at {address}")


def test_status_shows_lag_and_workers_stop_cleanly_with_structured_logs(
    system, hearsay, monkeypatch
):
    def status():
        run = hearsay("status", "--json")
        found = json.loads(run.out)
        return run.code, found, {each["stage"]: each for each in found["workers"]}

    for name, value in system.environment.items():
        monkeypatch.setenv(name, value)
    system.deliver(invented.thread("before", 1))
    eventually(lambda: {each["state"] for each in status()[2].values()} == {"running"})
    assert status()[0] == 0
    eventually(
        lambda: system.rows("SELECT 1 FROM pipeline_samples WHERE lag = 0 AND latency_max > 0")
    )

    logged = {stage: len(system.log(stage).read_text()) for stage in Stage}
    for process in system.workers.values():
        process.terminate()
    assert [process.wait(120) for process in system.workers.values()] == [0] * 4
    with closing(Publisher(Topics.of(system.settings), Stage.AGGREGATOR)) as publisher:
        publisher.publish(messages(invented.thread("after", 3)))
    code, found, workers = status()
    assert (code, workers["aggregator"]["lag"], workers["scorer"]["state"]) == (1, 3, "stopped")
    assert "scorer: no worker is running" in found["problems"]
    assert "Dead letters: " in hearsay("status").out
    for stage in Stage:
        lines = [json.loads(line) for line in system.log(stage).read_text().splitlines()]
        assert {(line["stage"], "timestamp" in line) for line in lines} == {(stage, True)}
        assert '"level": "error"' not in system.log(stage).read_text()[logged[stage] :]


def test_the_stack_starts_serves_a_replay_and_stops(java, tmp_path):
    def run(*arguments, **settings):
        environment = (
            os.environ | settings | {"PYTHONPATH": str(Path(__file__).parents[3] / "deploy")}
        )
        command = [sys.executable, "-m", *arguments]
        return subprocess.check_output(command, env=environment, text=True, timeout=300)

    try:
        printed = run("stack", "start")
        assert run("stack", "start") == printed
        exports = dict(shlex.split(line)[1].split("=", 1) for line in printed.splitlines())
        assert exports["HEARSAY_KAFKA"].startswith("127.0.0.1:")
        assert "Likely rumor" in run("hearsay", "demo", **exports)

        supervisor = psutil.Process(int((tmp_path / "home/stack/supervisor.pid").read_text()))
        started = supervisor.children()
        listening = [
            each.laddr.ip
            for process in started
            for each in process.net_connections()
            if each.status == psutil.CONN_LISTEN
        ]
        assert set(listening) == {"127.0.0.1"}
    finally:
        run("stack", "stop")
    assert (len(started), [process for process in started if process.is_running()]) == (6, [])
    assert not (tmp_path / "home/postgres/postmaster.pid").exists()
