import json

import pytest

import invented
from deployments import messages
from hearsay.records import PostRecord, WindowRecord, decode, encode
from hearsay_shared.errors import BadRecordError

POST = {"id": "1", "thread_id": "1", "text": "Hi", "posted_at": "2015-03-01T12:00:00Z"}
VERSION_1 = {"type": "post", "version": 1, "post": POST, "origin": {"name": "test"}}


def test_a_message_names_its_type_and_version():
    [message] = messages([invented.post("t")])
    document = json.loads(encode(message))
    assert (document["type"], document["version"]) == ("post", 1)
    assert decode(encode(message), PostRecord) == message


def test_a_minimal_post_message_may_notify_no_one():
    message = decode(json.dumps(VERSION_1).encode(), PostRecord)
    assert (message.post.posted_at, message.origin.may_notify) == (invented.START, False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version"),
        ({"type": "window"}, "type"),
        ({"post": POST | {"id": 1}}, "str"),
        ({"post": POST | {"text": "a\0"}}, "NUL"),
        ({"post": POST | {"posted_at": "2015-03-01T12:00:00"}}, "time zone"),
        ({"post": POST | {"author": {"followers": 2**63}}}, "range"),
    ],
)
def test_a_bad_message_names_its_fault(change, cause):
    with pytest.raises(BadRecordError, match=cause):
        decode(json.dumps(VERSION_1 | change).encode(), PostRecord)


def test_a_window_must_start_with_its_source():
    revision = {"thread_id": "2", "number": 1, "post_count": 1}
    content = json.dumps({"type": "window", "version": 1, "revision": revision, "posts": [POST]})
    with pytest.raises(BadRecordError, match="source"):
        decode(content.encode(), WindowRecord)
