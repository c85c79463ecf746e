"""An erased post is gone from everywhere, and erasing it costs the same in a large database."""

import json
import os
from datetime import UTC, datetime

import pytest

from deployments import connect, everything, messages, rows_read
from hearsay.records import encode
from hearsay.settings import load_settings
from hearsay.stages.aggregator import Aggregator
from hearsay.stages.post_writer import PostWriter
from hearsay.store.database import open_database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.feeds.feed_state import known_among
from hearsay_shared.changes import AccountStatus, Deletion
from hearsay_shared.errors import DeadLetter
from hearsay_shared.posts import Author
from invented import post, write
from live import RUMOR

SECRETS = ("Quillhaven", "invented-regretter", "regretter-account-id", "7654321")
WORD, HANDLE, ACCOUNT, FOLLOWERS = SECRETS


def search_everywhere(database, home):
    """Name each relation and file that holds a secret. It knows no table, so new ones count too."""
    pattern = "|".join(SECRETS)
    relations = database.rows(
        "SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'p', 'm', 'v') "
        "AND relnamespace <> 'information_schema'::regnamespace AND relname <> 'pg_stat_activity'"
    )
    # The digits are matched whole, since they can occur within any long number.
    pattern = pattern.replace(FOLLOWERS, rf"(?<![\d.]){FOLLOWERS}(?!\d)")
    found = [
        name
        for (name,) in relations
        if database.rows(f"SELECT FROM {name} t WHERE t::text ~* :p LIMIT 1", p=pattern)
    ]
    files = (each for each in home.rglob("*") if not each.is_relative_to(home / "postgres"))
    contents = {each.name: each.read_bytes().lower() for each in files if each.is_file()}
    return found + [n for n in contents if any(s.lower().encode() in contents[n] for s in SECRETS)]


@pytest.mark.parametrize("erasure", [("--author", HANDLE), ("regretted-source", "regretted-reply")])
def test_an_erased_post_is_in_no_relation_and_no_file(hearsay, receiver, tmp_path, erasure):
    def row(key, text, parent="", time="2026-03-12 08:12", own=True):
        author = f"{HANDLE},{ACCOUNT},{FOLLOWERS}" if own else f"invented-{key},{key},5"
        return f'{key},"{text}",{time},{parent},{author}\n'

    def replay(name, *rows):
        header = "id,text,created_at,parent_id,author,author_id,author_followers\n"
        file = write(tmp_path / name, "".join((header, *rows)).encode())
        assert hearsay("replay", file, "--notify").code == 0

    settings = load_settings()
    with open_database(settings) as server, connect(server.address()) as database:
        replay(
            "first.csv",
            row("regretted-source", f"{RUMOR} in {WORD}", time="2026-03-12 08:00"),
            row("other", RUMOR, own=False),
            row("regretted-reply", f"I saw it from {WORD}", "other"),
            row("regretted-reply", f"A broken copy from {WORD}", "other", time=WORD),
            *(row(f"r{n}", f"Reply {n}", "regretted-source", own=False) for n in range(20)),
        )
        assert hearsay("claims", "verdict", 1, "false").code == 0
        assert WORD in hearsay("explain", "regretted-source", "--words").out
        assert hearsay("sql", f"SELECT text::int FROM posts WHERE text ~ '{WORD}'").code == 1
        database.rows("ANALYZE")
        assert {"posts", "claims", "dead_letters"} <= set(
            search_everywhere(database, settings.home)
        )

        assert hearsay("forget", *erasure).code == 0
        replay(
            "later.csv",
            row("fine", "Another post", own=False),
            row("regretted-source", f"{RUMOR} in {WORD}"),
            row("regretted-reply", f"A later broken copy from {WORD}", time=WORD),
        )
        assert search_everywhere(database, settings.home) == []
        assert (settings.home / "postgres.log").stat().st_mode & 0o777 == 0o600
        assert database.rows("SELECT thread_id FROM claims") == [("other",)]


@pytest.mark.parametrize("erased_first", [True, False])
@pytest.mark.parametrize(
    ("deletion", "payload"),
    [
        (Deletion(author="Some_Person"), "2,private words,no date,@some_person"),
        (Deletion(author="Jo Invented"), "2;private words;no date; Jo Invented"),
        (Deletion(author="zoë"), json.dumps({"text": "private words", "by": "Zoë"})),
        (Deletion(post_id="7"), '{"post": {"id": "7", "text": "private words"'),
        (Deletion(post_id="at://did:plc:a/p/1"), r'["at:\/\/did:plc:a\/p\/1", "private words"'),
    ],
)
def test_a_dead_letter_that_names_what_was_erased_keeps_no_payload(
    database, deletion, payload, erased_first
):
    unrelated = "3,7 other words,no date,some_person_else"
    letters = [
        DeadLetter("reader", "file", "broken", each.encode()) for each in (payload, unrelated)
    ]
    steps = [
        lambda: database.run(save_dead_letters, letters),
        lambda: Aggregator(database).process(messages([deletion])),
    ]
    for step in reversed(steps) if erased_first else steps:
        step()
    assert database.rows("SELECT payload FROM dead_letters ORDER BY 1") == [("",), (unrelated,)]


def test_a_hidden_post_can_be_erased_by_its_authors_handle(hearsay, database):
    source = post("a", text=WORD, author=Author(ACCOUNT, HANDLE))
    changes = [source, AccountStatus(ACCOUNT, False, datetime.now(UTC))]
    Aggregator(database).process(messages(changes))
    assert "erased 1 post" in hearsay("forget", "--author", HANDLE).out
    Aggregator(database).process(messages(changes))
    assert [each for each in SECRETS[:3] if each in everything(database)] == []


def test_deletions_and_lookups_read_no_whole_table(database):
    posts = [post(f"t{n // 10}", n % 10, author=Author(f"u{n}", f"h{n}")) for n in range(5_000)]
    Aggregator(database).process(sent := messages(posts))
    letters = [DeadLetter("reader", os.urandom(4).hex(), "broken", encode(each)) for each in sent]
    database.run(save_dead_letters, letters)
    database.rows("SELECT gin_clean_pending_list('dead_letter_keys_keys')")
    for deletion in (Deletion(post_id="t7-3"), Deletion(author="h99"), Deletion(author="u123")):
        assert (
            rows_read(database, lambda c, d=deletion: PostWriter(c, messages([d])).store()) < 1_000
        )
    assert database.rows("SELECT count(*) FROM dead_letters WHERE payload = ''") == [(3,)]
    assert rows_read(database, known_among, [f"absent-{n}" for n in range(2_000)]) < 1_000
