import numpy as np
import pytest
from scipy.special import expit

from hearsay_model.training.calibrate import choose_threshold, platt, veracity_thresholds


def test_platt_scaling_recovers_the_true_line():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 20_000)
    is_rumor = rng.random(len(logits)) < expit(0.5 * logits - 1)
    assert platt(logits, is_rumor) == pytest.approx((0.5, -1), abs=0.05)


def test_a_small_sample_gives_no_certainty_and_a_wrong_one_no_reversal():
    logits, is_rumor = np.array([-4.0, -4, 4, 4]), np.array([False, False, True, True])
    slope, shift = platt(logits, is_rumor)
    assert expit(4 * slope + shift) == pytest.approx(3 / 4, abs=0.01)
    assert platt(-logits, is_rumor)[0] > 0


def test_one_in_fifty_ordinary_threads_passes_the_threshold_which_is_never_below_even_odds():
    traffic = np.linspace(0.005, 0.995, 100)
    assert (traffic >= choose_threshold(list(traffic))).sum() in (1, 2)
    assert choose_threshold(list(traffic / 3)) == choose_threshold([]) == 0.5


def thresholds(*groups):
    """Each group is an event, the probability given to "false", and hits and misses."""
    rows = [
        (event, [(1 - p) / 2, p, (1 - p) / 2], int(hit))
        for event, p, hits, misses in groups
        for hit in [True] * hits + [False] * misses
    ]
    events, chances, classes = map(np.array, zip(*rows, strict=True))
    return veracity_thresholds(chances, classes, events)


def test_a_veracity_is_stated_from_the_probability_at_which_it_was_right():
    sure = [(event, 0.9, 18, 2) for event in "abc"]
    unsure = [(event, 0.62, 10, 10) for event in "abc"]
    assert thresholds(*sure, *unsure) == {"false": 0.65}


def test_one_lucky_event_or_one_bad_event_earns_nothing():
    assert thresholds(("a", 0.9, 500, 0), ("b", 0.9, 3, 0), ("c", 0.9, 3, 0)) == {}
    assert thresholds(("a", 0.9, 500, 0), ("b", 0.9, 500, 0), ("c", 0.9, 5, 10)) == {}
