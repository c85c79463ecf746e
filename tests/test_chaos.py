"""A short run of the fault suite on each runner. `make chaos` is the long one."""

from chaos import embedded, on_kafka
from chaos.run import run

QUICK = ("drop connections", "poison a batch", "hide accounts")


def test_on_kafka_faults_and_a_shuffled_stream_lose_nothing(java, tmp_path):
    names = (*QUICK, "kill aggregator", "kill scorer", "reuse ids")
    outcome = run(on_kafka.KafkaRig, on_kafka.FAULTS, names, tmp_path, 0)
    assert outcome.problems == []
    assert outcome.messages > 100


def test_embedded_faults_lose_nothing(tmp_path):
    names = (*QUICK, "drop Jetstream")
    outcome = run(embedded.EmbeddedRig, embedded.FAULTS, names, tmp_path, 0)
    assert outcome.problems == []
    assert outcome.messages > 100
