"""A short run of the fault suite. `make chaos` is the long one."""

from chaos.run import run


def test_kills_and_a_shuffled_stream_lose_nothing(java, tmp_path):
    outcome = run(tmp_path, 0, ["kill aggregator", "kill scorer"])
    assert outcome.problems == []
    assert outcome.messages > 100
