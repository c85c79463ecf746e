import itertools
import threading

import pytest
from msgspec.structs import replace

import invented
from deployments import eventually, messages
from hearsay.runners import monitoring
from hearsay.runners.factory import open_runner
from hearsay.settings import Settings
from hearsay.stages.aggregator import Aggregator
from hearsay.stages.scorer import Scorer
from hearsay.store.scores.due import replaying, request_scores, threads_to_rescore
from hearsay_model.predict import Predictor


@pytest.fixture
def scorer(database, model):
    return Scorer(database, model.bundle, "cpu")


@pytest.fixture
def pending(database, features):
    """The features of a thread at 1, 2 and 3 posts, not yet scored."""
    return features.process(Aggregator(database).process(messages(invented.thread("t", 3))))


def pass_time(database, seconds):
    database.rows("UPDATE due_threads SET send_at = send_at - make_interval(secs => :s)", s=seconds)


def test_an_older_revision_never_becomes_the_latest(database, scorer, pending):
    scorer.process(pending[2:])
    scorer.process(pending[:2])
    assert database.rows("SELECT post_count FROM thread_scores") == [(3,)]
    assert database.rows("SELECT count(*) FROM score_history") == [(3,)]


def test_a_thread_is_due_until_its_current_revision_is_scored(database, scorer, pending):
    scorer.process(pending[:2])
    assert database.rows("SELECT thread_id FROM due_threads") == [("t",)]
    scorer.process(pending[2:])
    assert database.rows("SELECT thread_id FROM due_threads") == []


def test_features_for_another_model_are_skipped_and_the_thread_stays_due(database, scorer, pending):
    scorer.process([replace(each, model_version="other") for each in pending])
    assert database.rows("SELECT * FROM score_history") == []
    assert database.rows("SELECT * FROM dead_letters") == []
    assert database.rows("SELECT thread_id FROM due_threads") == [("t",)]


def test_bad_features_are_dead_letters_once_and_their_neighbors_go_on(database, scorer, pending):
    good = pending[0]
    nans = replace(good.matrices["user"], values=b"\xff" * 28)
    batch = [
        replace(good, matrices={}),
        replace(good, post_ids=("t", "extra")),
        replace(good, matrices=good.matrices | {"user": nans}),
        replace(good, revision=replace(good.revision, thread_id="unknown")),
        replace(good, revision=replace(good.revision, number=99)),
        good,
    ]
    scorer.process(batch)
    scorer.process(batch)
    assert database.rows("SELECT stage, count(*) FROM dead_letters GROUP BY 1") == [("scorer", 5)]
    assert database.rows("SELECT post_count FROM score_history") == [(1,)]


def test_nobody_waits_for_the_score_of_features_that_were_refused(database, model, scorer, pending):
    huge = replace(pending[2].matrices["user"], values=b"\x7f" * 3 * 28)
    scorer.process([replace(pending[2], matrices=pending[2].matrices | {"user": huge})])
    assert database.rows("SELECT location FROM dead_letters") == [("thread t, revision 3",)]
    assert database.run(request_scores, {"t": 3}, model.bundle.version) == 0
    assert database.rows("TABLE due_threads") == []


def test_a_lost_window_is_sent_again_but_not_at_every_sweep(database):
    aggregator = Aggregator(database)
    [lost] = aggregator.process(messages(invented.thread("t", 1), bulk=False))
    assert aggregator.sweep() == []
    pass_time(database, 31)
    [again] = aggregator.sweep()
    assert (again.revision.number, again.posts) == (lost.revision.number, lost.posts)
    assert aggregator.sweep() == []


def test_a_thread_that_keeps_growing_is_still_swept(database):
    aggregator, posts = Aggregator(database), invented.thread("t", 7)
    aggregator.process(messages(posts[:6], bulk=False))
    pass_time(database, 2)
    aggregator.process(messages(posts[6:], bulk=False))
    assert [len(window.posts) for window in aggregator.sweep()] == [7]


def test_the_next_run_scores_what_a_killed_replay_left(database, model):
    Aggregator(database).process(messages(invented.thread("t", 4)))
    with open_runner(Settings(device="cpu"), database) as runner:
        runner.send([])
    assert database.rows("SELECT thread_id, post_count FROM thread_scores") == [("t", 4)]


def test_aggregators_that_race_on_the_same_threads_count_each_post_once(database):
    posts = [post for name in "abc" for post in invented.thread(name, 30)]

    def feed(order):
        for start in range(0, len(order), 7):
            Aggregator(database).process(messages(order[start : start + 7]))

    racers = [threading.Thread(target=feed, args=[order]) for order in (posts, posts[::-1], posts)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    counts = database.rows("SELECT post_count, cardinality(window_post_ids) FROM threads")
    assert counts == [(30, 30)] * 3


def test_a_command_that_starts_leaves_a_running_replays_threads_alone(database):
    aggregator = Aggregator(database)
    with replaying(database):
        aggregator.process(messages(invented.thread("t", 4)))
        aggregator.start()
        assert aggregator.sweep() == database.run(threads_to_rescore, "any model") == []
    eventually(aggregator.sweep, aggregator.start)


@pytest.mark.parametrize(
    ("chances", "alert"),
    [
        ((0.1, 0.9, 0.45), (2, "raised")),
        ((0.9, 0.1, 0.9), (1, "retracted")),
        ((0.1, 0.4, 0.9), (3, "raised")),
    ],
)
def test_an_alert_depends_on_no_order_and_no_batch(
    database, model, scorer, pending, chances, alert
):
    columns = {leg.name: leg.columns for leg in model.bundle.settings.legs}
    scores = Predictor(model.bundle, "cpu").predict_flat([each.unpack(columns) for each in pending])
    scores = [replace(each, p_rumor=p) for each, p in zip(scores, chances, strict=True)]
    for order, size in itertools.product(itertools.permutations(range(3)), (1, 2, 3)):
        database.rows("TRUNCATE alerts, scores CASCADE")
        for part in (order[start : start + size] for start in range(0, 3, size)):
            database.run(scorer.store, [pending[n] for n in part], [scores[n] for n in part])
        assert database.rows("SELECT revision, status FROM alerts") == [alert], (order, size)


def test_a_failure_of_the_sampler_or_the_heartbeat_ends_the_worker(database, monkeypatch):
    monkeypatch.setattr(monitoring, "SAMPLE_SECONDS", 0.03)
    monkeypatch.setattr(monitoring, "_HEARTBEAT_SECONDS", 0.01)

    def work(table, open_block):
        with open_block(stop := threading.Event()):
            database.rows(f"DROP TABLE {table} CASCADE")
            assert stop.wait(120)

    with pytest.raises(Exception, match="pipeline_samples"):
        work("pipeline_samples", lambda stop: monitoring.sampling(database, stop))
    with pytest.raises(Exception, match="workers"):
        work("workers", lambda stop: monitoring.heartbeat(database, stop, "scorer", "prefix"))
