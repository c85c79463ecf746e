import math
import socket

import nltk
import numpy as np
import pytest
import textstat
from hypothesis import example, given
from hypothesis import strategies as st
from pyphen import Pyphen

import invented
from hearsay_model.legs import cues, handcrafted, user
from hearsay_model.text.words import CACHED_WORDS, clean
from hearsay_shared.posts import Author, storable


def measured(leg, post):
    matrix = leg.measure([post], None)
    cells = zip(leg.FEATURES, matrix.values[0], matrix.missing[0], strict=True)
    return {feature.name: None if missing else float(value) for feature, value, missing in cells}


def style(text):
    return measured(handcrafted, invented.post("t", text=text))


def test_there_are_38_handcrafted_features_and_7_user_features():
    assert (len(style("Hello")), len(measured(user, invented.post("t")))) == (38, 7)
    assert sum(name.startswith("pos_") for name in style("Hello")) == 27


def test_links_and_mentions_go_and_hashtags_stay():
    assert clean("@a_b  See https://t.co/x\n#now me@example.org") == "See #now me@example.org"


def test_tags_are_counted():
    found = style("Police said 3 men may be running in Paris and all the cars quickly stopped 😱")
    tags = {"CD": 1, "MD": 1, "VBG": 1, "CC": 1, "PDT": 1, "RB": 1, "SYM": 1, "WRB": 0}
    assert {tag: found[f"pos_{tag}"] for tag in tags} == tags


def test_a_post_is_measured_the_same_beside_others():
    posts = [invented.post("t", text=each) for each in ("that is all", "the end", "", "#Half a #")]
    together = handcrafted.measure(posts, None)
    for row, post in enumerate(posts):
        assert np.array_equal(together.values[row], handcrafted.measure([post], None).values[0])


def test_numbers_and_contractions_are_single_tokens():
    found = style("They don't know of 1,200 well-known cases at 10:30...")
    assert (found["pos_CD"], found["honore"]) == (2, pytest.approx(100 * math.log(7) * 8))


def test_richness_and_readability_follow_their_formulas():
    found = style("the cat saw the dog")
    assert found["type_token_ratio"] == pytest.approx(4 / 5)
    assert found["sichel"] == pytest.approx(1 / 4)
    assert found["brunet"] == pytest.approx(5 ** (4**-0.165))
    assert found["honore"] == pytest.approx(100 * math.log(5) / (1 - 3 / 5))
    assert found["ari"] == pytest.approx(4.71 * 3 + 0.5 * 5 - 21.43, abs=0.05)
    assert found["flesch_kincaid"] == pytest.approx(0.39 * 5 + 11.8 - 15.59)


def test_sentences_and_syllables_are_counted():
    one, two = (style(f"the cat saw a dog{mark} the dog saw a cat")["ari"] for mark in ",.")
    assert one - two == pytest.approx(0.5 * 5)
    short, long = (style(f"the cat saw a {word}")["flesch_kincaid"] for word in ("dog", "window"))
    assert long - short == pytest.approx(11.8 / 5)


def test_the_libraries_tokenize_and_grade():
    text = "Wow :-) the harbor closed. Nobody could tell us anything!"
    assert style(text)["ari"] == pytest.approx(textstat.automated_readability_index(text))
    assert style("Wow :-)")["pos_SYM"] + style("Wow :-)")["pos_UH"] <= 2, "a face is one token"
    assert Pyphen(lang="en_US").hd.cache.maxsize == CACHED_WORDS


def test_a_capital_makes_a_name_only_inside_the_text():
    assert (style("Evacuated now")["pos_NNP"], style("now Evacuated")["pos_NNP"]) == (0, 1)


def test_honore_is_defined_when_no_word_repeats():
    assert style("one two three")["honore"] == pytest.approx(100 * math.log(3) * 4)


def test_lexicons_point_the_right_way():
    assert style("horrible disaster")["sentiment"] < 0 < style("wonderful news")["sentiment"]
    assert style("apple hammer")["concreteness"] > style("justice idea")["concreteness"] + 2


def test_a_post_with_no_words_has_counts_but_no_ratings():
    found = style("@someone https://t.co/x")
    assert (found["pos_NN"], found["sentiment"], found["ari"]) == (0, None, None)


@given(st.text(max_size=200).map(storable))
@example("a" * 2_000)
@example("#")
@example("&#99999999999; &#xD800;")
def test_no_feature_is_ever_nan_or_infinite(text):
    assert np.isfinite(handcrafted.measure([invented.post("t", text=text)], None).values).all()


def test_features_need_no_network(monkeypatch):
    attempts = []
    monkeypatch.setattr(nltk, "download", lambda *name, **_: attempts.append(name))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: attempts.append(address))
    assert style("Unquestionably polysyllabic terminology.")["flesch_kincaid"] > 12
    assert not attempts


def test_each_user_feature_can_be_missing_on_its_own():
    author = Author(friends=0, created_at=invented.START.replace(year=2014), verified=True)
    assert measured(user, invented.post("t", author=author)) == {
        "followers": None,
        "friends": 0,
        "favorites": None,
        "account_age": 365,
        "verified": 1,
        "has_location": None,
        "follows_anyone": 0,
    }


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("The mayor may have quit, sources say", {"hedge", "hearsay", "attribution"}),
        (
            "JUST IN: at least 3 hurt https://t.co/x",
            {"urgency", "estimate", "capitals", "headline", "figures", "link"},
        ),
        ("That isn\u2019t true! Why?", {"denial", "opinion", "exclamation", "question"}),
        ("(word is they may have over 12", {"hedge", "hearsay", "estimate", "figures"}),
        ("@sources Resources for a claimant", set()),
    ],
)
def test_cues_are_found(text, marks):
    found = measured(cues, invented.post("t", text=text))
    assert {name for name, value in found.items() if value} == marks
