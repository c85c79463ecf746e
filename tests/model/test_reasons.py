import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import invented
from hearsay_model.encoder.readings import MARKED_WORDS
from hearsay_model.evaluation.checks import measure_quotes
from hearsay_model.evaluation.stories import read_stories
from hearsay_model.features.featurizer import Featurizer
from hearsay_model.features.source_facts import choose_quote
from hearsay_model.predict import Predictor
from hearsay_shared.labels import Kind
from hearsay_shared.posts import storable
from hearsay_shared.reasons import explain

RUMOR = "The dairy is closing three plants next week, sources say"


@pytest.fixture(scope="module")
def flat(model):
    window = (invented.post("t", text=RUMOR), invented.post("t", 1))
    features = Featurizer.for_bundle(model.bundle, "cpu").featurize([window])
    [score] = Predictor(model.bundle, "cpu").predict_flat(features)
    return replace(score, leg_effects=[0.0] * len(score.leg_effects), post_effects=[1.0, 0.0])


@pytest.mark.parametrize(
    ("text", "kind", "reason", "word"),
    [
        (RUMOR, "unconfirmed", "Passes on an unconfirmed report: '", "sources"),
        ("Doctors admit that lemon water cures cancer", "dubious", "Makes a dubious", "cures"),
        ("The story about the dairy is not true at all", "refutation", "Denies or", "not true"),
        ("Made too much soup again", "no-claim", "Makes no checkable claim", ""),
        ("The council approved the budget on Tuesday, 7 votes to 2", "established", "Reports", ""),
    ],
)
def test_the_first_reason_gives_the_kind_and_its_words(model, text, kind, reason, word):
    [score] = model.score([text])
    assert (score.kind, bool(score.quote)) == (kind, bool(word))
    [found] = score.reasons
    assert found.startswith(reason)
    assert word in found
    assert (score.quote or "") in text


def test_the_quoted_words_matter_more_than_others(model):
    found = measure_quotes(model, [text for _, text in read_stories()])
    assert found["texts"] > 60
    assert found["quoted"] > 2 * found["at_random"] > 0
    assert found["lowered"] > 0.8


def test_an_edited_source_loses_a_quote_that_it_no_longer_holds(model, flat):
    assert explain(flat, model.bundle.info, RUMOR).quote
    edited = explain(flat, model.bundle.info, f"Update: {RUMOR}")
    assert (edited.quote, edited.reasons) == (None, ["Passes on an unconfirmed report"])


def test_a_refutation_never_alerts_and_takes_back_an_alert(model, flat):
    info, rumor = model.bundle.info, replace(flat, p_rumor=0.99)
    refutation = replace(rumor, kind=Kind.REFUTATION)
    assert (info.alerts_on(rumor), info.retracts_on(rumor)) == (True, False)
    assert (info.alerts_on(refutation), info.retracts_on(refutation)) == (False, True)


def test_replies_and_profiles_are_named_when_they_move_the_score(model, flat):
    info = model.bundle.info
    legs = [{"user": -0.2, "handcrafted": 2}.get(e.name, 0) for e in info.legs]
    names = [name for _, name in info.features]
    changed = replace(
        flat,
        leg_effects=legs,
        post_effects=[1.0, 0.4],
        feature_effects=[{"query": 0.3, "followers": -0.2, "pos_VBD": 2}.get(n, 0) for n in names],
        feature_values=[1_200.0] * len(names),
        feature_reply_means=[0.6] * len(names),
    )
    assert explain(changed, info, RUMOR).reasons[1:] == [
        "The replies raise the score: most seem to question it",
        "The accounts' profiles lower the score: the author has 1,200 followers",
    ]


def test_a_quote_is_the_posts_own_words_and_spans_no_link():
    text = "@a Wow https://t.co/x it\u2019s #Fake news, @b really"
    marks = np.array([1, 1, 1, 1, 1], np.float32)
    assert choose_quote(text, marks).find(text) == "it\u2019s #Fake news"
    assert choose_quote(text, -np.ones(5, np.float32)) is None


@given(st.text(st.sampled_from("ab @#.\n\u00a0'\u2019\U0001f631"), max_size=300).map(storable))
def test_any_quote_is_found_again(text):
    quote = choose_quote(text, np.ones(MARKED_WORDS, np.float32))
    assert quote is None or quote.find(text).strip() == quote.find(text) != ""
