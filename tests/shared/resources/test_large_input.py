"""Input that is large or awkward is read in linear time, or refused while memory is left."""

import errno
import gzip
import itertools
import json
import pickle
import resource
import subprocess
import sys

import msgspec
import pytest

from hearsay_shared.datasets import csv_rows
from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.errors import HearsayError
from invented import write

HEADER = "id,text,created_at"


def test_rows_that_lost_their_outer_quotation_marks_are_each_read_twice_at_most(
    tmp_path, monkeypatch
):
    lines = itertools.count()
    monkeypatch.setattr(csv_rows, "has_too_many_values", lambda *_: next(lines) < 0)
    rows = "".join(f'{n}","a post","2026-03-12 08:12\n' for n in range(1_000))
    good = '"x","Two\nlines",2026-03-12 08:12\n'
    found = read_dataset([write(tmp_path / "posts.csv", f"{HEADER}\n{rows}{good}".encode())])
    assert next(lines) < 2_010
    assert [each.posts[0].text for each in found.conversations] == ["Two\nlines"]
    assert len(found.dead_letters) == 1_000


def wide(tmp_path, columns):
    names = "".join(f",c{n}" for n in range(columns))
    content = f"{HEADER}{names}\n1,Hello,2026-03-12 08:12{',x' * columns}\n"
    return write(tmp_path / "wide.csv", content.encode())


def test_a_wide_csv_is_read_and_a_wider_one_names_the_limit(tmp_path):
    assert read_dataset([wide(tmp_path, 16_384)]).conversations[0].posts[0].text == "Hello"
    with pytest.raises(HearsayError, match="too long for a CSV header"):
        read_dataset([wide(tmp_path, 200_000)])


@pytest.mark.parametrize(
    "content",
    [b"[%s{}]", b"[\n%s{}]", HEADER.encode() + b"\n%s%%s" % (b"," * 5_000_000)],
    ids=["a line of JSON", "indented JSON", "CSV"],
)
def test_millions_of_values_are_refused_before_they_are_parsed(tmp_path, monkeypatch, content):
    monkeypatch.delattr(json.JSONDecoder, "raw_decode")
    monkeypatch.delattr(msgspec.json, "decode")
    file = write(tmp_path / "small.gz", gzip.compress(content % (b"{}," * 4_100_000), 1))
    with pytest.raises(HearsayError, match="more than 8,000,000"):
        read_dataset([file])


def test_endless_input_is_refused_before_the_memory_runs_out():
    event = {"did": "did:plc:a", "time_us": 1_770_000_000 * 10**6, "kind": "commit"}
    commit = {"collection": "app.bsky.feed.post", "rkey": "1", "record": {"text": "x" * 50_000}}
    line = json.dumps(event | {"commit": commit})
    code = (
        "import pathlib, hearsay_shared.datasets.reader as r; r.read_dataset([pathlib.Path('-')])"
    )
    with subprocess.Popen(["yes", line], stdout=subprocess.PIPE) as endless:
        result = subprocess.run(
            [sys.executable, "-c", code],
            stdin=endless.stdout,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (600_000_000,) * 2),
        )
        endless.kill()
    assert "HearsayError: the input does not fit in memory" in result.stderr


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pickle, "dump", full)
    rows = "".join(f"{n},Words,2026-03-12 08:12\n" for n in range(3_000))
    with pytest.raises(HearsayError, match=r"temporary folder .*No space left.*set TMPDIR"):
        read_dataset([write(tmp_path / "posts.csv", f"{HEADER}\n{rows}".encode())])
