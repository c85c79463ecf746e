import math

import numpy as np
import pytest
import torch

import invented
from hearsay_model.encoder.readings import input_of
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.evaluation.stories import measure_stories, read_stories
from hearsay_model.explain import word_effects
from hearsay_model.explain.effects import run_with_effects
from hearsay_model.features import featurizer
from hearsay_model.legs import user
from hearsay_model.legs.leg import Leg
from hearsay_model.matrix import Matrix
from hearsay_model.network.batch import Batch
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.offline import Model
from hearsay_model.training.encoder.labeled_texts import LabeledText
from hearsay_shared.posts import Author
from hearsay_shared.scores import Head, Tokens, is_among

THREADS = [invented.thread(f"t{size}", size, size % 2) for size in (1, 2, 5, 8, 33, 50)]


@pytest.fixture(scope="module")
def text_models(model):
    return featurizer.Featurizer.for_bundle(model.bundle, "cpu").models


def total(parts, field="effect"):
    return sum(getattr(part, field) for part in parts)


def test_the_shipped_model_tells_an_invented_rumor_from_chatter(model):
    rumor, chatter = model.score([invented.thread("a", 3), invented.thread("b", 3, rumor=False)])
    assert chatter.p_rumor < 0.5
    assert rumor.p_rumor >= model.bundle.settings.threshold


def test_the_shipped_model_hears_a_rumor_on_any_topic_and_lets_everyday_posts_pass(model):
    def alerts(*texts):
        return list(map(model.alerts_on, model.score(texts)))

    assert all(
        alerts(
            "Sources say the dairy recalled its yogurt after three children were hospitalized",
            "The interior minister has reportedly been arrested at the airport",
            "Reports claim the lead singer of Tin Orchard has died in a hotel in Lisbon",
            "Hearing that Corvane Bank has frozen withdrawals and will file for bankruptcy today",
        )
    )
    assert not any(
        alerts(
            "Made too much soup again. Come over if you like lentils",
            "Our spring sale starts Monday, 20% off all bikes https://example.org",
            "The interior minister's speech was boring and far too long",
            "Tin Orchard were so good last night, my ears are still ringing",
        )
    )


def test_stories_that_no_training_set_holds_alert_as_rumors_and_not_otherwise(model):
    found = measure_stories(model)
    assert found["rumors"] >= 0.8
    assert found["others"] <= 0.15
    learned = EncoderWeights.of(model.bundle).learned()
    assert not any(
        is_among(LabeledText(input_of(text)).name, learned) for _, text in read_stories()
    )


def test_a_text_scores_like_a_thread_of_one_post_with_no_profile(model):
    text = "Sources say the mayor will resign tonight"
    by_text, by_post = model.score([text, [invented.post("t", text=text, author=Author())]])
    assert by_text.p_rumor == pytest.approx(by_post.p_rumor, abs=1e-6)
    assert [each.words for each in model.words(text)] == text.split()
    assert len(model.score(["", "\0\ud800", "long " * 100_000])) == 3
    with pytest.raises(TypeError, match="in a list"):
        model.score(text)


def test_a_reply_has_a_stance(model):
    replies = {
        "That is a lie, it never happened": "deny",
        "Is this confirmed? Source?": "query",
        "So sad, thinking of them all": "comment",
    }
    assert [max(each, key=each.get) for each in model.stances(replies)] == list(replies.values())
    assert model.stances([]) == []


def test_a_long_source_is_explained_a_few_words_at_a_time(model, monkeypatch):
    monkeypatch.setattr(word_effects, "MOST_PASSES", 3)
    found = model.words([invented.post("t", text="a b c d e f g")])
    assert [each.words for each in found] == ["a b c", "d e f", "g"]
    assert model.words([invented.post("t", text=" ")]) == []


def test_effects_add_up_to_the_log_odds_and_shares_to_one(model):
    for score in model.score(THREADS):
        distance = math.log(score.p_rumor / (1 - score.p_rumor)) - score.baseline
        assert total(score.legs) == pytest.approx(distance, abs=1e-4)
        assert total(score.posts) == pytest.approx(distance, abs=1e-4)
        for leg in score.legs:
            if features := [each for each in score.features if each.leg == leg.leg]:
                assert total(features) == pytest.approx(leg.effect, abs=1e-4)
                assert total(features, "attention") == pytest.approx(1, abs=1e-5)
        assert total(score.legs, "attention") == pytest.approx(1, abs=1e-5)
        assert total(score.posts, "attention") == pytest.approx(1, abs=1e-5)
        assert score.p_true + score.p_false + score.p_unverified == pytest.approx(1)


def test_a_score_does_not_depend_on_its_batch(model):
    together = [score.p_rumor for score in model.score(THREADS)]
    fresh = Model(device="cpu")
    alone = [fresh.score([posts])[0].p_rumor for posts in THREADS]
    assert together == pytest.approx(alone, abs=1e-4)


def test_a_missing_value_is_reported_as_missing_and_has_no_effect(model):
    [score] = model.score([[invented.post("t", text="", author=Author(followers=5_000))]])
    found = {each.feature: each for each in score.features}
    assert (found["followers"].value, found["followers"].reply_mean) == (5_000, None)
    assert (found["favorites"].value, found["favorites"].effect) == (None, 0)


def test_a_batch_larger_than_the_cache_gives_the_same_features(monkeypatch, text_models):
    windows = [tuple(posts[:20]) for posts in THREADS]
    roomy = featurizer.Featurizer([user.LEG], text_models).featurize(windows)
    monkeypatch.setattr(featurizer, "CACHED_REPLIES", 3)
    tight = featurizer.Featurizer([user.LEG], text_models)
    for found, expected in zip(tight.featurize(windows * 2), roomy * 2, strict=True):
        assert np.array_equal(found.matrices["user"].values, expected.matrices["user"].values)


def test_the_cache_keeps_a_leg_with_no_columns_of_its_own_or_a_changing_precision(text_models):
    def measure(posts, _):
        values = np.full((len(posts), 1), 0.5, np.float16 if len(posts) == 1 else np.float64)
        return Matrix(values, values < 0)

    changing = Leg("changing", "", Tokens.POSTS, measure)
    empty = Leg("empty", "", Tokens.POSTS, lambda posts, _: Matrix.of([[]] * len(posts)))
    cached = featurizer.Featurizer([changing, empty], text_models)
    cached.featurize([tuple(THREADS[2][:1])])
    [found] = cached.featurize([tuple(THREADS[2])])
    assert found.matrices["changing"].values.tolist() == [[0.5]] * 5
    assert found.matrices["empty"].values.shape == (5, 0)


def test_before_training_no_feature_has_an_effect_or_a_head_start_in_attention(model):
    network = UnifiedNetwork(model.bundle.settings.legs, model.bundle.settings.network)
    windows = featurizer.Featurizer.for_bundle(model.bundle, "cpu").featurize([tuple(THREADS[2])])
    output, effects = run_with_effects(network, Batch.of(windows, torch.device("cpu")), Head.RUMOR)
    assert not any(cells.any() for cells in effects.cells.values())
    assert output.token_attention["user"].tolist() == [pytest.approx([1 / 7] * 7)]
