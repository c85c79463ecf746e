import threading

import pytest
from msgspec.structs import replace

import invented
from deployments import messages
from hearsay.runners.runner import open_runner
from hearsay.settings import Settings
from hearsay.stages.aggregator import Aggregator
from hearsay.stages.features import FeatureWorker
from hearsay.stages.scorer import Scorer


@pytest.fixture(scope="module")
def features(model):
    return FeatureWorker(model.bundle, "cpu")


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
