from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import invented
from hearsay_model.features.post_table import PostTable
from hearsay_model.legs import conversation
from hearsay_model.legs.leg import TextModels
from hearsay_model.text.stance import StanceModel
from hearsay_shared.labels import Stance
from hearsay_shared.posts import Author


def columns(window, stance=None):
    table = PostTable.measure([conversation.LEG], window, TextModels(None, stance))
    matrix = table.features(window, range(len(window)), "en").matrices["conversation"]
    cells = matrix.values.astype(object)
    cells[matrix.missing] = None
    names = [feature.name for feature in conversation.LEG.features]
    return dict(zip(names, cells.T.tolist(), strict=True))


def test_timing_and_shape_follow_the_tree():
    window = (
        invented.post("t", author=Author(id="7")),
        invented.post("t", 2),
        invented.post("t", 5, parent_id="t-2", author=Author(id="7")),
        invented.post("t", 6, parent_id="t-5"),
        invented.post("t", 7, parent_id="absent"),
        invented.post("t", 9, parent_id=None, author=Author()),
    )
    found = columns(window)
    assert found["delay"] == [None, 2, 5, 6, 7, 9]
    assert found["gap"] == [None, 2, 3, 1, 1, 2]
    assert found["direct"] == [None, 1, 0, 0, 0, None]
    assert found["depth"] == [None, 1, 2, 3, 2, None]
    assert found["answers"] == [None, 1, 1, 0, 0, 0]
    assert found["by_source_author"] == [None, 0, 1, 0, 0, None]
    assert found["deny"] == [None] * 6


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(-(10**6), 10**6)), max_size=6))
def test_cycles_and_forged_times_give_sane_values(replies):
    window = (
        invented.post("t"),
        *(
            invented.post(
                "t", n, parent_id=f"t-{parent}", posted_at=invented.START + timedelta(minutes=delay)
            )
            for n, (parent, delay) in enumerate(replies, 1)
        ),
    )
    found = columns(window)
    assert all(value >= 0 for value in found["delay"][1:] + found["gap"][1:])
    assert all(1 <= depth <= len(window) for depth in found["depth"][1:])


def test_a_stance_model_reads_replies_and_not_the_source():
    stance = StanceModel.fit(list(invented.STANCES), list(map(Stance, invented.STANCES.values())))
    texts = ["Is this true?", "@someone wrong, never happened", "is it true?"]
    found = columns(tuple(invented.post("t", n, text) for n, text in enumerate(texts)), stance)
    assert found["query"][0] is None
    assert [max(Stance, key=lambda each: found[each][row]) for row in (1, 2)] == ["deny", "query"]
    assert sum(found[each][1] for each in Stance) == pytest.approx(1)


def test_the_shipped_model_knows_a_denial_from_a_question(model):
    def stances(reply):
        [score] = model.score([[*invented.thread("t", 1), invented.post("t", 1, reply)]])
        found = {each.feature: each.reply_mean for each in score.features}
        return max(Stance, key=found.get)

    assert stances("This is not true, stop spreading fake lies") == "deny"
    assert stances("What is your source? Is this confirmed?") == "query"
