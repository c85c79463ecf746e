"""The plain format, in the ways that people save it."""

import bz2
import gzip
import io
import json
import lzma
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from xopen import xopen

from hearsay_shared.datasets import streams
from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.errors import HearsayError
from hearsay_shared.formats.table.date_order import DateOrder
from hearsay_shared.labels import Label, Veracity
from hearsay_shared.posts import Author, Post
from invented import write

A, B, C = "525039002307424256", "525039002307424301", "525039002307424399"
CLEAN = f"""\
id,text,created_at,parent_id,author,author_followers,label
{A},"Café closed; ""gas leak"", they say",2026-03-25T08:00:00Z,,ada,1200,rumor
{B},"Really?
Since when?",2026-03-25T08:05:00Z,{A},bo,,
{C},NA,2026-03-25T20:10:00Z,{B},,7,
"""
AT = datetime(2026, 3, 25, 8, tzinfo=UTC)
POSTS = [
    Post(A, A, 'Café closed; "gas leak", they say', AT, None, Author(None, "ada", 1200)),
    Post(B, A, "Really?\nSince when?", AT.replace(minute=5), A, Author(None, "bo"), loose=True),
    Post(C, A, "NA", AT.replace(hour=20, minute=10), B, Author(followers=7), loose=True),
]
RECORDS = [
    {
        "id": int(post.id),
        "Text": post.text,
        "createdAt": post.posted_at.timestamp(),
        "parent_id": post.parent_id,
        "author": {"handle": post.author.handle, "followers": post.author.followers},
        "label": "rumor" if post.is_source else None,
    }
    for post in POSTS
]
LINES = "".join(f"{json.dumps(each)}\n" for each in RECORDS)


def delimited(mark):
    return CLEAN.replace(",", mark).replace(f"{mark} they", ", they")


SAVED = {
    "clean": CLEAN,
    "semicolons": delimited(";"),
    "tabs": delimited("\t"),
    "spaces after commas": delimited(", "),
    "Excel's hint": f"sep=;\n{delimited(';')}",
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": delimited("\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "header": CLEAN.replace("id,text,created_at,parent_id", " ID ,Text,Created At,Parent-ID"),
    "title": f'[Draft] "Posts about the café, by id,,\nExported 03/04/2026\n\n{CLEAN}',
    "empty rows": CLEAN.replace(f"\n{C}", f"\n\n,,,,,,\n  \n{C}") + "\n\n",
    "repeated header and rows": CLEAN + "\ufeff" + CLEAN,
    "empty columns": CLEAN.replace("label\n", "label,,\n").replace("rumor\n", "rumor,,,,\n"),
    "short rows": CLEAN.replace("bo,,", "bo"),
    "nulls": CLEAN.replace(",,ada", ",NULL,ada").replace("bo,,", "bo,N/A,-"),
    "parent 0": CLEAN.replace(",,ada", ",0,ada"),
    "its own parent": CLEAN.replace(",,ada", f",{A},ada"),
    "ids kept as text": CLEAN.replace(f"\n{A}", f"\n'{A}").replace(f"\n{B}", f'\n"=""{B}"""'),
    "handles and labels": CLEAN.replace("ada", "@ada").replace("rumor", " Rumour "),
    **{
        f"count {n}": CLEAN.replace("1200", n)
        for n in ('"1,200"', "1.200", "1200.0", "1.2K", "1.2E+03")
    },
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(LINES.encode()),
    "xz": lzma.compress(LINES.encode()),
    "JSON Lines": LINES,
    "JSON Lines from PowerShell": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "JSON array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(each, indent=2) for each in RECORDS),
}


@pytest.fixture
def read(tmp_path):
    def read(content, dates=None):
        content = content.encode() if isinstance(content, str) else content
        return read_dataset([write(tmp_path / "posts", content)], dates=dates)

    return read


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_posts(read, content):
    dataset = read(content)
    [thread] = dataset.conversations
    assert (thread.posts, thread.label, dataset.dead_letters) == (POSTS, Label(True), [])


def test_zstandard_on_standard_input(monkeypatch, tmp_path):
    with xopen(tmp_path / "posts.zst", "w", threads=0) as file:
        file.write(CLEAN)
    content = io.BufferedReader(io.BytesIO((tmp_path / "posts.zst").read_bytes()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(content))
    [thread] = read_dataset([Path("-")]).conversations
    assert (thread.posts, thread.origin) == (POSTS, "stdin")


def times(read, *spellings, dates=None):
    rows = "".join(f"{number};Hi;{each}\n" for number, each in enumerate(spellings, 1))
    dataset = read(f"id;text;created_at\n{rows}", dates)
    return [post.posted_at for each in dataset.conversations for post in each.posts]


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-03-25 08:00", "2026-03-25T09:00:00+01:00", "2026/3/25 8:00:00", "20260325080000"),
        *("25/03/2026 08:00", "3/25/26 8:00 AM", "25.03.2026 08:00", "25-Mar-26 08:00"),
        *("March 25th, 2026 at 8am", "Wed Mar 25 08:00:00 +0000 2026", "8:00 AM · Mar 25, 2026"),
        *("2026-03-25 08:00:00 UTC", "2026-03-25 04:00 EDT", "2026-03-25 10:00 GMT+2"),
        *("1774425600", "1774425600000", "46106.3333333", "46106,3333333"),
    ],
)
def test_spellings_of_a_time(read, spelling):
    assert times(read, spelling) == [AT]


def test_one_date_or_the_option_settles_day_or_month(read):
    april, march = datetime(2026, 4, 3, tzinfo=UTC), datetime(2026, 3, 4, tzinfo=UTC)
    assert times(read, "03/04/2026", "25/04/2026", "2026/3/4")[::2] == [april, march]
    assert times(read, "03/04/2026", "04/25/2026")[0] == march
    assert times(read, "03/04/2026", dates=DateOrder.DAY_FIRST) == [april]
    assert times(read, "03/04/2026", dates=DateOrder.MONTH_FIRST) == [march]
    with pytest.raises(HearsayError, match=r"03/04/2026 in posts, line 2 is ambiguous.*--dates"):
        times(read, "03/04/2026")
    with pytest.raises(HearsayError, match="mix day-first"):
        times(read, "25/04/2026", "04/25/2026")
    with pytest.raises(HearsayError, match="is not month-first"):
        times(read, "25/04/2026", dates=DateOrder.MONTH_FIRST)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace(f"\n{A}", "\n5.2E+17"), r"id 5.2E\+17 in posts, line 2 was rounded"),
        (delimited(";").replace(f";{B};", ";5,25039E+17;"), "parent_id 5,25039E.17 in posts"),
        (LINES.replace(f'"id": {C}', '"id": 5.2e17'), "was rounded"),
        (
            "id,text,created_at\n" + "".join(f"52503900230742{n}000,a,2026-03-25\n" for n in "123"),
            "15",
        ),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        (CLEAN.replace("created_at", "when"), "has no column created_at; its header, in line 1"),
        (CLEAN.replace("author,", "TEXT,"), "two columns named text"),
        (CLEAN.replace("rumor", "TRUE"), "label 'TRUE' in posts, line 2 is ambiguous"),
        (CLEAN.partition("\n")[0], "posts holds no posts$"),
        ("", "posts holds no posts$"),
        ("[]", "posts holds no posts$"),
        ("Dear diary", "holds no posts: it is not"),
        ('{"name": "x"}', "no posts that can be read. In posts, line 1: the post has no id"),
        (json.dumps(RECORDS, indent=1)[:-20], "not valid JSON"),
        (b"PK\x03\x04" + bytes(99), "save it as CSV"),
        (gzip.compress(CLEAN.encode())[:-20], "cut off or damaged"),
        (gzip.compress(CLEAN.encode())[:12] + bytes(range(99)), "cut off or damaged"),
    ],
)
def test_what_is_ambiguous_or_unreadable_names_its_cause(read, content, cause):
    with pytest.raises(HearsayError, match=cause):
        read(content)


def test_a_line_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE_LENGTH", 1_000)
    with pytest.raises(HearsayError, match="more than 1,000 characters"):
        read("x" * 1_001)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        *(
            (f"9,Hi,{each}", "not a whole date")
            for each in ("30:00.0", "March 2026", "####", "2026")
        ),
        ("9,Hi,2026-03-25 08:00 CST", "known time zone"),
        ("9,Hi,", "has no created_at"),
        (",Hi,2026-03-25", "has no id"),
        ('9,"Hi,2026-03-25', "quotation mark is not closed"),
        ("9,Hi, there,2026-03-25,,,,,x", "more cells than the header"),
        ("9,Hi,2026-03-25,,,many", "author_followers is 'many'"),
        ("9,Hi,2026-03-25,,,,maybe", "label is 'maybe'"),
    ],
)
def test_a_broken_row_is_a_dead_letter_and_its_neighbors_go_on(read, row, reason):
    dataset = read(CLEAN.replace("rumor\n", f"rumor\n{row}\n"))
    [letter] = dataset.dead_letters
    assert (letter.location, letter.payload) == ("posts, line 3", row.encode())
    assert reason in letter.reason
    assert dataset.conversations[0].posts == POSTS


def test_text_typed_without_quoting_keeps_its_marks(read):
    [thread] = read('id\ttext\tcreated_at\n1\t"Run," he said\t2026-03-25\n').conversations
    assert thread.posts[0].text == '"Run," he said'


def test_labels_events_links_edits_and_reposts(read):
    dataset = read("""\
id,text,created_at,label,event,url,edited_at,repost_of,quote_of
1,Old,2026-03-25,false,flood,https://example.org/1,,,
1,New,2026-03-25,false,flood,https://example.org/1,2026-03-26,,
1,Other,2026-03-25,false,flood,,2026-03-26,,
2,See,2026-03-25,non-rumor,fire,javascript:alert(1),,,1
3,,2026-03-25,,,,,1,
""")
    assert [(c.label, c.event, c.posts[0].text, c.posts[0].url) for c in dataset.conversations] == [
        (Label(True, Veracity.FALSE), "flood", "New", "https://example.org/1"),
        (Label(False), "fire", "See", None),
    ]
    assert [(each.id, each.original_id) for each in dataset.reposts] == [("2", "1"), ("3", "1")]
    assert [each.location for each in dataset.dead_letters] == ["posts, line 4"]


def test_two_files_cannot_use_one_id_for_different_posts(tmp_path):
    paths = [
        write(tmp_path / name, f"id,text,created_at\n1,{name},2026-03-25".encode()) for name in "ab"
    ]
    with pytest.raises(HearsayError, match="the id 1 in b, line 2 is that of another post in a"):
        read_dataset(paths)
