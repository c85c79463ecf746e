from types import SimpleNamespace

import pytest

from hearsay_model.evaluation.influence import Decision, influence
from hearsay_model.evaluation.measures import (
    Prediction,
    detection_performance,
    veracity_performance,
)
from hearsay_model.evaluation.reports import markdown
from hearsay_model.evaluation.results import Estimate
from hearsay_shared.labels import Label, Veracity
from hearsay_shared.scores import Feature, LegSpec, Tokens

TRUE, FALSE, UNVERIFIED = Veracity


def thread(event, is_rumor=True, veracity=None):
    return SimpleNamespace(event=event, label=Label(is_rumor, veracity))


def test_detection_figures_match_a_worked_example():
    threads = [thread("a"), thread("a", False), thread("a", False), thread("b")]
    predictions = [Prediction(p, cut=0.3, alert=p > 0.8) for p in (0.95, 0.45, 0.15, 0.35)]
    found = detection_performance(threads, [predictions])
    assert {name: each.mean for name, each in found.pooled.items()} == pytest.approx(
        {
            "macro_f1": (4 / 5 + 2 / 3) / 2,
            "macro_f1_at_half": (2 / 3 + 4 / 5) / 2,
            "auc": 3 / 4,
            "ece": (0.05 + 0.45 + 0.15 + 0.65) / 4,
            "precision": 1,
            "recall": 1 / 2,
            "false_alarms": 0,
        }
    )
    assert [name for name, each in found.events["b"].items() if each] == ["recall"]


def test_predictions_are_pooled_before_they_are_scored_and_seeds_give_a_spread():
    rumors = [thread("a", True, TRUE), thread("a", True, TRUE), thread("b", True, FALSE)]
    found = veracity_performance(rumors, [[TRUE, TRUE, TRUE], [TRUE, TRUE, FALSE]])
    assert found.pooled["macro_f1"].runs == pytest.approx([0.4, 1])
    assert markdown.figure(found.pooled["macro_f1"]) == "0.700 ± 0.424"
    assert found.events["a"]["accuracy"] == Estimate(1, 0, [1, 1])


def test_influence_scores_follow_the_papers_definition():
    def decision(truth, guess, latent, posts):
        legs, tokens = {"latent": latent, "user": 1 - latent}, {"latent": posts, "user": [0.3, 0.7]}
        return Decision(thread("a", True, truth), guess, legs, tokens)

    legs = [
        LegSpec("latent", "", Tokens.POSTS, 4),
        LegSpec("user", "", Tokens.FEATURES, 2, (Feature("age", ""), Feature("verified", ""))),
    ]
    decisions = [
        decision(TRUE, TRUE, 0.9, [1.0]),
        decision(FALSE, FALSE, 0.1, [0.2, 0.3, 0.5]),
        decision(TRUE, FALSE, 0.9, [1.0]),
        decision(UNVERIFIED, TRUE, 0.1, [1.0]),
    ]
    found = influence(decisions, legs)
    assert found.between_legs == {
        "right": {"latent": 0.5, "user": 0.5},
        "true, missed": {"latent": 0.5, "user": 0},
        "false, missed": {"latent": 0, "user": 0},
        "unverified, missed": {"latent": 0, "user": 0.5},
    }
    assert found.within_legs["latent"]["right"] == {"source": 0.5, "a reply": 0.5}
    assert found.within_legs["user"]["wrong"] == {"age": 0, "verified": 1}


def test_a_name_stays_text_in_a_table():
    *_, row = markdown.table(["event"], [["a|b\n<img src=x> [c](d) \x1b"]]).splitlines()
    assert row == r"| a\|b \<img src=x\> \[c\](d)   |"
