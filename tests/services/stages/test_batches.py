"""Batches are bounded by size, and one bad record holds up no other."""

import psycopg2
import pytest
from msgspec.structs import replace
from sqlalchemy import event, exc

import invented
from deployments import messages
from hearsay.feeds.replay import paced
from hearsay.records import Origin, record_of
from hearsay.stages.aggregator import Aggregator
from hearsay.stages.dead_letters import Splitter
from hearsay.store.database import DatabaseDownError
from hearsay_shared.changes import CLASH
from hearsay_shared.resources.batches import MAX_BATCH_SIZE
from invented import START, post, write
from live import stored


def test_large_posts_go_in_small_statements_and_come_back_cut(database):
    sizes = []
    event.listen(database.engine, "after_cursor_execute", lambda *a: sizes.append(len(a[1].query)))
    large = messages([post("a"), *(post("a", n, "x" * 100_000) for n in range(1, 130))])
    Aggregator(database).process(large)
    assert len(stored(database)) == 130
    assert max(sizes) < 1.1 * MAX_BATCH_SIZE
    assert max(map(len, paced(large, None))) < 50


@pytest.mark.parametrize(("table", "stage"), [("posts", "aggregator"), ("scores", "features")])
def test_a_record_that_always_fails_is_set_aside_and_can_be_retried(
    hearsay, database, tmp_path, table, stage
):
    rows = [{"id": f"t{n}", "text": f"Post {n}", "created_at": "2026-03-25"} for n in range(40)]
    database.rows(f"ALTER TABLE {table} ADD CONSTRAINT fault CHECK (thread_id <> 't17')")
    run = hearsay("replay", write(tmp_path / "posts.json", rows))
    assert "scored 39 threads" in run.out
    [(found, reason)] = database.rows("SELECT stage, reason FROM dead_letters")
    assert (found, reason.partition(":")[0]) == (stage, "CheckViolation")
    assert database.rows("SELECT due_threads FROM backlog") == [(0,)]

    assert "Applied 0 of 1." in hearsay("dead-letters", "retry").out
    database.rows(f"ALTER TABLE {table} DROP CONSTRAINT fault")
    assert "Applied 1 of 1." in hearsay("dead-letters", "retry").out
    assert database.rows("SELECT count(*) FROM thread_scores") == [(40,)]
    assert database.rows("TABLE dead_letters") == []


def test_a_fault_that_hits_every_record_is_raised_and_makes_no_dead_letter(database):
    database.rows("ALTER TABLE posts ADD CHECK (false)")
    with pytest.raises(exc.IntegrityError):
        Aggregator(database).process(messages(post(f"t{n}") for n in range(20)))
    database.rows("ALTER TABLE posts RENAME TO elsewhere")
    with pytest.raises(exc.ProgrammingError) as raised:
        Aggregator(database).process(messages([post("a")]))
    assert isinstance(raised.value.orig, psycopg2.errors.UndefinedTable)
    assert database.rows("TABLE dead_letters") == []


def test_a_batch_that_keeps_breaking_its_connection_is_split_and_nothing_is_refused(database):
    outages = iter([True, True, True])

    def work(batch):
        if len(batch) > 1 or next(outages, False):
            raise DatabaseDownError("the server has closed the connection")
        return list(batch)

    batch = messages(invented.thread("a", 5))
    assert Splitter(database, work).run(batch) == batch
    assert database.rows("TABLE dead_letters") == []


@pytest.mark.parametrize("size", [1, 2, 9])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (1, 0, 2, 3), (3, 1, 2, 0), (2, 1, 3, 0)])
def test_two_origins_that_use_one_id_are_never_mixed(hearsay, database, order, size):
    source = post("1", text="Their source", posted_at=START.replace(year=2020))
    theirs = [source, post("1", 2), replace(source, text="Edited", edited_at=START), post("1", 3)]
    sent = messages(invented.thread("1", 2))
    sent += [record_of(theirs[n], Origin("other")) for n in order]
    for start in range(0, len(sent), size):
        Aggregator(database).process(sent[start : start + size])
    ours = [(each.id, each.text) for each in invented.thread("1", 2)]
    assert database.rows("SELECT post_id, text FROM posts ORDER BY 1") == ours
    assert database.rows("SELECT post_count FROM threads") == [(2,)]
    assert "Applied 0 of 4." in hearsay("dead-letters", "retry").out
    assert database.rows("SELECT reason FROM dead_letters") == [(CLASH,)] * 4


def test_a_stranger_does_not_make_a_thread_live(database):
    Aggregator(database).process(messages([post("1")]))
    Aggregator(database).process([record_of(post("1", text="Theirs"), Origin("other", live=True))])
    assert database.rows("SELECT origin, live FROM threads") == [("test", False)]


def test_origins_that_agree_share_a_thread(database):
    source, first, second = invented.thread("1", 3)
    theirs = [record_of(each, Origin("other")) for each in (first, source, second)]
    Aggregator(database).process([*messages([source]), *theirs])
    assert (len(stored(database)), database.rows("TABLE dead_letters")) == (3, [])
