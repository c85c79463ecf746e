import csv
import io
import json

import pytest

from invented import write

RUMOR = "Sources say the dairy recalled its yogurt, after three children fell ill"
CHATTER = "Made too much soup again, come over"


def rows(hearsay, *arguments):
    run = hearsay("score", *arguments, "--format", "json")
    assert run.code == 0, run.err
    return json.loads(run.out)


def test_texts_are_scored_with_no_database(hearsay, model, tmp_path):
    rumor, chatter = rows(hearsay, "--text", RUMOR, "--text", CHATTER)
    [expected] = model.score([RUMOR])
    assert rumor == {
        "thread_id": "text 1",
        "p_rumor": pytest.approx(expected.p_rumor, abs=1e-4),
        "alert": True,
        "kind": "unconfirmed",
        "reasons": expected.reasons,
        "language": "en",
        "post_count": 1,
        "text": RUMOR,
    }
    assert (chatter["alert"], chatter["kind"]) == (False, "no-claim")
    table = hearsay("score", "--text", RUMOR).out
    assert expected.reasons[0] in table
    assert "1 of 1 thread would alert" in table
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    "content",
    [
        f"text\n{RUMOR}\n\n{CHATTER}\n{RUMOR}\n".encode(),
        f'Text,label\r\n"{RUMOR}",true\r\n"{CHATTER}",happy\r\n"{RUMOR}",\r\n'.encode("utf-8-sig"),
        f"id\ttext\n9\t{RUMOR}\n10\t{CHATTER}\n\t{RUMOR}".encode("utf-16"),
        f"My posts\n\nnote; text \na;{RUMOR}\nb;{CHATTER}\nc;{RUMOR}".encode(),
        "\n".join(
            json.dumps({"note": "a, text, b", "text": each, "score": -4})
            for each in (RUMOR, CHATTER, RUMOR)
        ).encode(),
    ],
)
def test_a_file_needs_only_its_texts_and_keeps_their_order(hearsay, tmp_path, content):
    found = rows(hearsay, write(tmp_path / "posts", content))
    assert [(each["text"], each["alert"]) for each in found] == [
        (RUMOR, True),
        (CHATTER, False),
        (RUMOR, True),
    ]


def test_files_of_one_name_stay_apart(hearsay, tmp_path):
    files = [write(tmp_path / text[:4] / "posts", {"text": text}) for text in (RUMOR, CHATTER)]
    assert [each["text"] for each in rows(hearsay, *files)] == [RUMOR, CHATTER]


def test_threads_score_as_they_do_in_a_replay(hearsay, database, pheme):
    found = rows(hearsay, pheme)
    hearsay("replay", pheme)
    stored = database.rows("SELECT thread_id, kind, post_count, p_rumor FROM thread_scores")
    assert sorted(stored) == [
        (row["thread_id"], row["kind"], row["post_count"], pytest.approx(row["p_rumor"], abs=1e-3))
        for row in found
    ]
    explained = json.loads(hearsay("explain", found[0]["thread_id"], "--json").out)
    assert explained["reasons"] == found[0]["reasons"]
    assert explained["quote"] in explained["reasons"][0]


def test_a_text_stays_text(hearsay):
    text = "=1+1 [red]\x1b[2J sources say"
    [row] = csv.DictReader(io.StringIO(hearsay("score", "--text", text, "--format", "csv").out))
    assert row["text"] == f"'{text}"
    assert "=1+1 [red]\\x1b[2J" in hearsay("score", "--text", text).out


def test_bad_input_is_refused_or_reported(hearsay, tmp_path):
    assert hearsay("score").failed_with("name a file to score, or give --text")
    assert hearsay("score", "--text", " ").failed_with("--text needs from 1")
    assert hearsay("score", tmp_path / "absent").failed_with("does not exist")
    lines = write(tmp_path / "lines.txt", f"{RUMOR}\n{CHATTER}".encode())
    assert hearsay("score", lines).failed_with("a header that names the column text")
    content = b'{"text": "Fine"}\n{broken\n{"id": 2, "parent_id": 1, "text": "A reply"}'
    run = hearsay("score", write(tmp_path / "mixed", content), "--format", "json")
    assert [each["text"] for each in json.loads(run.out)] == ["Fine"]
    assert "Left out 1 broken record, such as mixed, line 2" in run.err
    assert "Left out 1 thread with no source post" in run.err
