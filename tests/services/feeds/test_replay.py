import pytest

import invented
from deployments import messages
from hearsay.cli.analyst.summary import accuracy
from hearsay.feeds.replay import paced
from hearsay.store.scores.outcomes import Outcome
from hearsay_model.bundle import Bundle
from hearsay_shared.scores import ModelInfo, TrainingData, digests_of


class Clock:
    now = 0.0

    def sleep(self, seconds):
        self.now += seconds


def test_speed_divides_the_original_gaps_and_long_waits_are_broken_up():
    clock = Clock()
    posts = [invented.post("t", minute) for minute in (0, 1, 5)]
    times = [
        (clock.now, len(batch))
        for batch in paced(messages(posts), 30, lambda: clock.now, clock.sleep)
    ]
    assert [now for now, count in times if count] == [0, 2, 10]
    assert len(times) == 21


def test_full_speed_never_waits():
    batches = list(paced(messages(invented.thread("t", 5_001)), None, sleep=pytest.fail))
    assert list(map(len, batches)) == [5_000, 1]


def test_a_paced_replay_of_one_event_stores_only_that_event(hearsay, database, pheme):
    assert hearsay("replay", pheme, "--event", "fire", "--speed", 1_000).code == 0
    query = "SELECT origin, event, count(*), sum(post_count) FROM thread_scores GROUP BY 1, 2"
    assert database.rows(query) == [("pheme", "fire", 10, 30)]
    labels = database.rows("SELECT is_rumor, veracity, count(*) FROM labels GROUP BY 1, 2")
    assert set(labels) == {(False, None, 5), (True, "false", 3), (True, "unverified", 2)}


def test_labels_never_change_a_score(hearsay, database, tmp_path):
    for number, folder in ((1, "rumours"), (998, "non-rumours")):
        invented.write_thread(tmp_path / "data" / "event" / folder, invented.tweet(number))
    hearsay("replay", tmp_path / "data")
    [(first,), (second,)] = database.rows("SELECT p_rumor FROM thread_scores")
    assert first == pytest.approx(second, abs=1e-6)


def test_a_replay_keeps_a_users_label_and_a_known_veracity(hearsay, database, pheme):
    hearsay("replay", pheme)
    database.rows("UPDATE labels SET is_rumor = true, labeled_by = 'user' WHERE NOT is_rumor")
    before = sorted(database.rows("SELECT * FROM labels"))
    for annotation in pheme.glob("*/*/*/annotation.json"):
        annotation.unlink()
    hearsay("replay", pheme)
    assert sorted(database.rows("SELECT * FROM labels")) == before


def test_another_model_rescores_every_thread_and_history_keeps_both(
    hearsay, database, pheme, second_model, monkeypatch
):
    shipped, second = Bundle.load().version, Bundle.load(second_model).version
    latest = "SELECT model_version, count(*) FROM thread_scores GROUP BY 1"
    hearsay("replay", pheme)
    monkeypatch.setenv("HEARSAY_MODEL", str(second_model))
    summary = hearsay("replay", pheme).out
    assert database.rows(latest) == [(second, 20)]
    history = "SELECT model_version, count(DISTINCT thread_id) FROM score_history GROUP BY 1"
    assert dict(database.rows(history)) == {shipped: 20, second: 20}
    assert "was trained on 10 of these threads" in summary
    assert "On 10 labeled threads that it never saw" in summary
    assert "precision" not in hearsay("replay", pheme, "--event", "flood").out

    monkeypatch.delenv("HEARSAY_MODEL")
    hearsay("replay", pheme)
    assert database.rows(latest) == [(shipped, 20)]


def test_precision_and_recall_count_only_unseen_labeled_threads():
    training = TrainingData("pheme", {"old": 1}, (), digests_of(["seen"]))
    cases = {
        "seen": (0.9, True),
        "unlabeled": (0.9, None),
        "hit": (0.9, True),
        "false alarm": (0.5, False),
        "miss": (0.1, True),
        "another miss": (0.1, True),
    }
    outcomes = [
        Outcome(key, "new", 1, p, "en", "", False, label) for key, (p, label) in cases.items()
    ]
    *_, line = accuracy(outcomes, ModelInfo("v", 0.5, (), training))
    assert line.endswith("precision 0.50 (1 of 2), recall 0.33 (1 of 3).")


def test_a_thread_whose_source_is_broken_is_counted_and_scored_once_mended(
    hearsay, database, tmp_path
):
    folder = invented.write_thread(tmp_path, invented.tweet(1), [invented.tweet(2)])
    invented.write(folder / "source-tweets/1.json", b"{")
    assert "for lack of a source post: 1 thread" in hearsay("replay", folder).out
    assert hearsay("explain", "1").failed_with("its source post has not arrived")
    invented.write(folder / "source-tweets/1.json", invented.tweet(1))
    assert "hearsay explain 1" in hearsay("replay", folder).out
    assert database.rows("SELECT post_count FROM thread_scores") == [(2,)]
