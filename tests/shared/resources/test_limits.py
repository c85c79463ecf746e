"""Input past a limit, and arbitrary input."""

import gzip
import io
import json
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import invented
from hearsay_shared.datasets.post_file import read_post_file
from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.errors import HearsayError
from hearsay_shared.resources import limits
from hearsay_shared.resources.spool import Spool
from invented import write

WHEN = "2026-03-25T08:00:00Z"
FORMATS = {
    "plain": lambda key, text, at: {"id": key, "text": text, "created_at": at},
    "v2": lambda key, text, at: {"data": {"id": key, "text": text, "created_at": at}},
    "v1": lambda key, text, at: {
        "id_str": key,
        "text": text,
        "created_at": "Wed Mar 25 08:00:00 +0000 2026" if at == WHEN else at,
    },
    "jetstream": lambda key, text, at: {
        "did": "did:plc:a",
        "kind": "commit",
        "time_us": 1_774_425_600_000_000 if at == WHEN else at,
        "commit": {"collection": "app.bsky.feed.post", "rkey": key, "record": {"text": text}},
    },
}


@pytest.mark.parametrize("make", FORMATS.values(), ids=FORMATS)
def test_each_record_is_read_or_refused_once_and_its_neighbors_go_on(tmp_path, make):
    good = [make(str(n), text, WHEN) for n, text in enumerate(["", "\0", "\ud800", "last"], 1)]
    bad = [make("x" * 257, "a", WHEN), make("5", "x" * 100_001, WHEN), make("6", ["a"], WHEN), None]
    bad += [make("7", "a", each) for each in ("9999-01-01T00:00:00Z", "0001-01-01T00:00+23:00", -1)]
    nested = json.dumps(make("8", "a", WHEN))[:-1] + ', "x": %s}'
    raw = [b"\xff\xfe", b"\0", *((nested % ("[" * n + "]" * n)).encode() for n in (101, 99_999))]
    lines = [json.dumps(each).encode() for each in good[:1] + bad] + raw
    lines += [json.dumps(each).encode() for each in good[1:]]
    dataset = read_dataset([write(tmp_path / "posts", b"\n".join(lines))])
    texts = sorted(post.text for each in dataset.conversations for post in each.posts)
    assert texts == ["", "last", "\ufffd", "\ufffd"]
    assert len({each.location for each in dataset.dead_letters}) == len(bad + raw)
    assert len(dataset.dead_letters) == len(bad + raw)


@given(st.lists(st.text(alphabet='1a ,;"\n\0\\{', max_size=12), max_size=8))
def test_no_line_of_a_csv_file_vanishes(cells):
    rows = [f"{number},{cell},{WHEN}" for number, cell in enumerate(cells, 100)]
    lines = io.StringIO("\n".join(["id,text,created_at", f"1,first,{WHEN}", *rows]))
    file = read_post_file(lines, "posts", lambda: None, None)
    seen = [f"{post.id},{post.text}" for _, post in file.changes]
    seen += [each.payload.decode() for each in file.refused]
    assert all("".join(seen).count(f"{number},") == 1 for number in range(100, 100 + len(cells)))


@given(st.binary(max_size=200))
def test_any_bytes_give_posts_or_a_message(tmp_path_factory, content):
    path = write(tmp_path_factory.getbasetemp() / "any", content)
    with pytest.raises(HearsayError, match="any"):
        read_dataset([path])


def test_a_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch, pheme):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_BYTES", 1_000_000)
    write(pheme / "zeros", bytes(20_000_000))
    blank = write(tmp_path / "blank.gz", gzip.compress(b"\n" * 2_000_000))
    for path in (invented.pack(pheme, tmp_path / "bomb.tgz"), blank):
        with pytest.raises(HearsayError, match="unpacks to more than"):
            read_dataset([path])


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_RECORDS", "more than 2 records"), ("MAX_BROKEN_RECORDS", "2 broken records. In posts")],
)
def test_too_many_records_are_refused(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(HearsayError, match=cause):
        read_dataset([write(tmp_path / "posts", b"{x\n" * 3)])


def test_an_archive_writes_nothing_and_follows_no_link(tmp_path, monkeypatch):
    (inside := tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(inside)
    linked = write(tmp_path / "linked.json", invented.tweet(2))
    content = json.dumps(invented.tweet(1)).encode()
    with tarfile.open(inside / "data.tar", "w") as archive:
        member, link = (tarfile.TarInfo(f"../{n}/source-tweets/{n}.json") for n in (1, 2))
        member.size, link.type, link.linkname = len(content), tarfile.SYMTYPE, str(linked)
        archive.addfile(member, io.BytesIO(content))
        archive.addfile(link)
    before = set(tmp_path.rglob("*"))
    assert [each.thread_id for each in read_dataset([inside / "data.tar"]).conversations] == ["1"]
    assert set(tmp_path.rglob("*")) == before


def test_a_spool_gives_everything_back_each_time():
    spool = Spool(lambda _: 1)
    for number in range(4_500):
        spool.append(number)
    assert list(spool) == list(spool) == list(range(4_500))
    spool.close()
