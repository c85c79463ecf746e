from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay.records import Origin, PostRecord, decode, encode
from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.x.v1 import parse_tweet
from hearsay_shared.posts import Author
from invented import START, tweet


def test_a_reply_is_read_whole():
    post = parse_tweet(tweet(12, "Hello", parent=11))
    assert (post.id, post.thread_id, post.parent_id, post.text) == ("12", "12", "11", "Hello")
    assert post.posted_at == START
    assert post.author == Author(
        "7", "invented-user", 12, 20, 30, START.replace(year=2014), False, True
    )


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("a &amp; b &lt;3 &gt; &#39;", "a & b <3 > '"),
        ("&amp;amp;", "&amp;"),
        ("see ?a=1&copy=2", "see ?a=1&copy=2"),
        ("nul\0 and half\ud83d", "nul\ufffd and half\ufffd"),
        ("", ""),
    ],
)
def test_text_is_what_the_author_typed_and_can_be_stored(raw, text):
    assert parse_tweet(tweet(1, raw)).text == text


def test_an_id_that_a_tool_rounded_is_taken_from_its_text_form():
    assert parse_tweet(tweet(524_000_000_000_000_123, id=5.24e17)).id == "524000000000000123"


@pytest.mark.parametrize(("written", "parent"), [(5.0, "5"), (5.24e17, None)])
def test_an_id_with_a_decimal_point_counts_only_if_it_is_exact(written, parent):
    assert parse_tweet(tweet(1, parent=written)).parent_id == parent


@pytest.mark.parametrize(
    "user", [None, {}, {"followers_count": None, "friends_count": -1, "created_at": "soon"}]
)
def test_unusable_profile_fields_are_unknown(user):
    assert parse_tweet(tweet(1, user=user)).author == Author()


@pytest.mark.parametrize("location", [None, "", "  "])
def test_a_blank_location_is_not_given(location):
    assert parse_tweet(tweet(1, user={"location": location})).author.has_location is False


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"id": None, "id_str": None}, "id"),
        ({"id_str": "1" * 300}, "longer than 256"),
        ({"text": None}, "text"),
        ({"text": "x" * 100_001}, "longer than 100,000"),
        ({"created_at": "yesterday"}, "created_at"),
        ({"created_at": "Mon Jan 01 00:00:00 +0000 9999"}, "created_at"),
    ],
)
def test_a_broken_tweet_names_its_fault(fields, cause):
    with pytest.raises(BadRecordError, match=cause):
        parse_tweet(tweet(1) | fields)


ANYTHING = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(st.characters(), max_size=8),
    st.lists(st.integers(), max_size=1),
)


@given(
    st.dictionaries(st.sampled_from(list(tweet(1))), ANYTHING, max_size=2),
    st.dictionaries(st.sampled_from(list(tweet(1)["user"])), ANYTHING),
)
def test_any_tweet_is_refused_or_survives_the_wire(fields, user):
    with suppress(BadRecordError):
        post = parse_tweet(tweet(1, user=user) | fields)
        message = PostRecord(post=post, origin=Origin("test"))
        try:
            assert decode(encode(message), PostRecord) == message
        except BadRecordError as error:
            pytest.fail(f"the reader accepted what the aggregator refuses: {error}")
