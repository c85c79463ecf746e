"""The posts of an account that is closed for now are hidden, and come back with it."""

import json
from datetime import timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deployments import messages
from hearsay.stages.aggregator import Aggregator
from hearsay.store.operations.reader_role import PUBLIC
from hearsay_shared.changes import AccountStatus, Deletion, Repost
from hearsay_shared.posts import Author
from invented import START, post, write
from live import RUMOR, about, stored

ADA = Author("did:plc:ada", "ada.test", followers=12)


def status(active, minute, author=ADA.id):
    return AccountStatus(author, active, START + timedelta(minutes=minute))


def on_show(database):
    return str([database.rows(f"SELECT t::text FROM {name} t") for name in PUBLIC])


def test_a_source_leaves_every_public_table_and_returns_with_its_verdict(hearsay, database, feed):
    feed(post("a", text=RUMOR, author=ADA), post("a", 1), Repost("r", "a", START))
    hearsay("claims", "verdict", 1, "false")
    state = "SELECT round(p_rumor::numeric, 4), status, claims.* FROM claims "
    state += "JOIN alerts USING (thread_id) JOIN thread_scores USING (thread_id)"
    before = database.rows(state)

    assert feed(status(False, 1)) == []
    assert not any(each in on_show(database) for each in (RUMOR, ADA.handle))
    assert hearsay("explain", "a").failed_with("hidden while its account")

    assert feed(status(True, 2)) == []
    assert database.rows(state) == before
    assert RUMOR in hearsay("explain", "a").out


def test_a_reply_leaves_its_threads_score_and_returns(database, feed):
    feed(post("a", text=RUMOR), post("a", 1, "It is a lie", author=ADA))
    sizes = "SELECT post_count FROM thread_scores"
    feed(status(False, 1))
    assert (stored(database), database.rows(sizes)) == ({"a"}, [(1,)])
    feed(status(True, 2))
    assert (stored(database), database.rows(sizes)) == ({"a", "a-1"}, [(2,)])


def test_a_post_that_came_while_hidden_is_announced_on_return_unless_deleted(database, feed):
    assert feed(status(False, 1), *(post(key, text=RUMOR, author=ADA) for key in "ab")) == []
    feed(Deletion(post_id="b"))
    assert about(feed(status(True, 2))) == ["a"]
    assert (stored(database), database.rows("TABLE hidden_posts")) == ({"a"}, [])


def test_an_account_that_is_deleted_while_hidden_leaves_no_score(database, feed):
    feed(post("a", text=RUMOR, author=ADA))
    feed(status(False, 1))
    feed(Deletion(author=ADA.id))
    feed(status(True, 2))
    assert [database.rows(f"TABLE {t}") for t in ("posts", "hidden_posts", "scores")] == [[]] * 3


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(range(6)), st.booleans(), st.integers(1, 6))
def test_the_latest_status_counts_in_any_order(database, order, returns, size):
    database.rows("TRUNCATE threads, hidden_posts, account_states CASCADE")
    changes = [post("a", author=ADA), post("a", 1), post("a", 2, author=ADA)]
    changes += [status(False, 1), status(True, 2), status(returns, 3)]
    for start in range(0, 6, size):
        Aggregator(database).process(messages(changes[n] for n in order[start : start + size]))
    assert stored(database) == ({"a", "a-1", "a-2"} if returns else {"a-1"})
    counters = "SELECT post_count, revision > erased_through FROM threads"
    assert database.rows(counters) == [(3, True) if returns else (1, False)]


def test_a_replayed_capture_hides_too(hearsay, database, feed, tmp_path):
    feed(post("a", text=RUMOR, author=ADA))
    account = {"active": False, "status": "suspended"}
    event = {"did": ADA.id, "kind": "account", "time_us": 1_770_000_000 * 10**6, "account": account}
    assert hearsay("replay", write(tmp_path / "capture.jsonl", event)).code == 0
    assert json.loads(hearsay("claims", "--format", "json").out) == []
