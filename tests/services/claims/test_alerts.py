"""From scores to messages: claims, reach, growth, retraction, the budget, and people's verdicts."""

import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from hearsay.claims import grouping
from hearsay_shared.changes import Deletion, Repost
from hearsay_shared.posts import Author
from invented import START, post, write
from live import CHATTER, OTHERS, RUMOR, about, kinds

SAME = "BREAKING: Explosion at the harbor, 12 people reportedly dead according to witnesses"
DENIAL = "BREAKING: 12 people not reported dead after explosion at the harbor, witnesses say"


def claim_of(database):
    return dict(database.rows("SELECT thread_id, claim_id FROM alerts"))


def edit(thread_id, text, number=1):
    return post(thread_id, text=text, edited_at=START + timedelta(minutes=number))


def test_two_hundred_threads_of_one_claim_make_an_alert_and_one_word_of_growth(database, feed):
    threads = [post(f"t{n}", text=(RUMOR, SAME)[n % 2]) for n in range(200)]
    batches = [threads[:1], *(threads[start : start + 20] for start in range(1, 200, 20))]
    found = [message for batch in batches for message in feed(*batch)]
    assert kinds(found) == ["alert", "growth"]
    assert found[1]["data"]["items"][0]["claim_threads"] == 61
    assert database.rows("SELECT threads, text FROM claims") == [(200, RUMOR)]
    assert about(feed(post("other", text=OTHERS[0]), post("calm", text=CHATTER))) == ["other"]


def test_a_flood_of_one_claim_does_not_shut_out_its_other_wordings(database, feed):
    feed(*(post(f"t{number}", text=RUMOR) for number in range(300)))
    assert feed(post("reworded", text=SAME)) == []
    assert database.rows("SELECT threads FROM claims") == [(301,)]


def test_the_same_words_days_later_or_in_a_replay_are_another_claim(database, feed):
    feed(post("a", text=RUMOR))
    database.rows("UPDATE alerts SET raised_at = raised_at - interval '4 days'")
    assert about(feed(post("later", text=RUMOR))) == ["later"]
    [message] = feed(post("replayed", text=RUMOR), live=False)
    assert message["data"]["title"].startswith("[Replay] Likely rumor")
    assert len(set(claim_of(database).values())) == 3


def test_a_live_thread_waits_for_distinct_reposts(feed, monkeypatch):
    monkeypatch.delenv("HEARSAY_MIN_REACH")
    reposts = [Repost(f"r{number}", "a", START) for number in range(4)]
    assert feed(reposts[0]) == feed(post("a", text=RUMOR)) == feed(*reposts[:2], reposts[1]) == []
    assert kinds(feed(reposts[2])) == ["alert"]
    assert feed(Deletion(post_id="r0"), Deletion(post_id="r1")) == feed(reposts[3]) == []


def test_a_thread_that_was_only_checked_notifies_when_it_turns_up_live(database, feed):
    assert feed(source := post("a", text=RUMOR), live=False, may_notify=False) == []
    assert about(feed(source)) == ["a"]
    assert database.rows("SELECT live FROM claims") == [(True,)]


def test_a_fall_retracts_once_and_only_what_was_announced(database, feed, model):
    assert about(feed(post("a", text=RUMOR), post("b", text=RUMOR))) == ["a"]
    assert feed(edit("b", CHATTER)) == []
    [message] = feed(edit("a", CHATTER))
    assert message["type"] == "rumor.retraction"
    assert "false" not in message["data"]["title"].lower()
    assert feed(edit("a", RUMOR, 2)) == feed(edit("a", CHATTER, 3)) == []
    assert database.rows("SELECT status FROM alerts") == [("retracted",)] * 2
    assert about(feed(post("c", text=RUMOR))) == ["c"]
    info = model.bundle.info
    assert not info.retracts_on(replace(model.score([RUMOR])[0], p_rumor=info.threshold - 0.1))


def test_the_budget_holds_the_rest_for_a_digest(database, feed, monkeypatch):
    monkeypatch.setenv("HEARSAY_HOURLY_BUDGET", "2")
    threads = [post(f"t{number}", text=text) for number, text in enumerate([RUMOR, *OTHERS])]
    assert about(feed(*threads[:3])) == ["t0", "t1"]
    assert feed(*threads[3:]) == feed(Deletion(post_id="t3")) == []
    assert about(feed(post("replayed", text=RUMOR), live=False)) == ["replayed"]
    database.rows("UPDATE notices SET released_at = released_at - interval '61 minutes'")
    found = feed()
    assert (kinds(found), about(found)) == (["digest"], ["t2", "t4"])
    assert feed() == []


def test_a_message_about_a_post_that_was_deleted_meanwhile_is_not_sent(feed):
    feed(post("a", text=RUMOR), deliver=False)
    assert feed(Deletion(post_id="a")) == []


@pytest.mark.parametrize("decision", [("mute", 1), ("verdict", 1, "False", "--note", "Police")])
def test_only_a_strict_match_inherits_a_decision(hearsay, database, feed, decision):
    feed(post("a", text=RUMOR))
    assert hearsay("claims", *decision).code == 0
    assert feed(post("copy", text=f"@bo {RUMOR} https://example.org/x")) == []
    assert feed(post("denial", text=DENIAL)) == [], "a refutation never alerts"
    query = "SELECT kind, alert_id FROM thread_scores LEFT JOIN alerts USING (thread_id)"
    assert database.rows(f"{query} WHERE thread_id = 'denial'") == [("refutation", None)]
    assert about(feed(post("turned", text=RUMOR.replace("say", "say, not police")))) == ["turned"]
    feed(
        post("like", text=RUMOR.replace("harbor", "airport")),
        post("more", text=RUMOR.replace("12", "30")),
    )
    members = json.loads(hearsay("claims", "show", 1, "--format", "json").out)
    assert [(each["thread_id"], each["inherited"]) for each in members] == [
        ("a", False),
        ("copy", True),
    ]
    [claim] = [c for c in json.loads(hearsay("claims", "--format=json").out) if c["claim_id"] == 1]
    assert (claim["muted"], claim["verdict"]) in ((True, None), (False, "false"))


def test_a_muted_claim_is_silent_until_it_is_unmuted(hearsay, feed):
    feed(post("a", text=RUMOR))
    hearsay("claims", "mute", 1)
    assert feed(*(Repost(f"r{number}", "a", START) for number in range(99))) == []
    hearsay("claims", "unmute", 1)
    assert kinds(feed()) == ["growth"]


def test_a_detached_thread_is_its_own_claim_and_never_alerts_twice(hearsay, database, feed):
    feed(*(post(name, text=RUMOR) for name in "abc"))
    hearsay("claims", "verdict", 1, "unverified")
    assert "left claim 1, and is now claim 2" in hearsay("claims", "detach", "b").out
    assert about(feed()) == ["b"]
    hearsay("claims", "detach", "a")
    assert feed() == []
    assert database.rows("SELECT thread_id, verdict FROM claims ORDER BY claim_id") == [
        ("c", "unverified"),
        ("b", None),
        ("a", None),
    ]
    assert hearsay("claims", "detach", "a").failed_with("already alone")
    assert hearsay("claims", "detach", "z").failed_with("in no claim")
    assert hearsay("claims", "mute", 9).failed_with("there is no claim 9")


def test_a_replay_and_the_demo_notify_only_when_asked(
    hearsay, feed, receiver, tmp_path, monkeypatch
):
    feed(post("live", text=RUMOR), deliver=False)
    rows = [{"id": n, "text": text, "created_at": "2026-03-25"} for n, text in enumerate(OTHERS, 1)]
    file = write(tmp_path / "posts.json", rows)
    assert "The alerts make 4 claims" in hearsay("replay", file).out
    hearsay("demo")
    assert receiver.requests == []

    monkeypatch.setenv("HEARSAY_HOURLY_BUDGET", "1")
    assert "[Replay] Likely rumor" in hearsay("replay", file, "--notify").out
    assert kinds(receiver.messages()) == ["alert", "digest"]
    assert sorted(about(receiver.messages())) == ["1", "2", "3", "4"]
    hearsay("replay", file, "--notify")
    assert len(receiver.requests) == 2


def test_rumors_that_share_only_their_style_or_one_word_stay_apart(feed):
    texts = [RUMOR, SAME, *OTHERS, "BREAKING: Harbor reportedly sold, sources say"]
    threads = [post(f"t{number}", text=text) for number, text in enumerate(texts)]
    assert about(feed(*threads)) == ["t0", "t2", "t3", "t4", "t5", "t6"]


def test_a_long_post_with_one_name_changed_inherits_nothing(hearsay, database, feed):
    long = f"{RUMOR}. Ferries stop, roads close, schools empty and hospitals fill in Aldmere"
    feed(post("a", text=long))
    hearsay("claims", "mute", 1)
    assert about(feed(post("other", text=long.replace("Aldmere", "Corvane")))) == ["other"]


def test_a_rumor_with_no_word_of_its_own_is_its_own_claim(feed):
    empty = "BREAKING: Unconfirmed reports, sources say"
    assert about(feed(post("a", text=empty))) == ["a"]
    assert about(feed(post("b", text=RUMOR))) == ["b"]


@pytest.mark.parametrize(
    ("muted", "other"),
    [
        ("Austria has closed its borders", "Australia has closed its borders"),
        ("Aldmere has invaded Corvane", "Corvane has invaded Aldmere"),
        ("troops are moving from Aldmere to Corvane", "troops are moving to Aldmere from Corvane"),
        ("the mayor was attacking police", "the mayor was attacking by police"),
    ],
)
def test_a_mute_does_not_pass_to_another_name_or_to_swapped_roles(hearsay, feed, muted, other):
    report = "BREAKING: Unconfirmed reports that {} after a night of explosions, sources say"
    feed(post("a", text=report.format(muted)))
    hearsay("claims", "mute", 1)
    assert feed(post("copy", text=report.format(muted).upper())) == []
    assert about(feed(post("other", text=report.format(other)))) == ["other"]


def test_the_same_sentence_with_other_names_is_another_claim_before_any_mute(feed):
    report = "BREAKING: Unconfirmed reports that {} has closed its border with {}, sources say"
    names = [("Austria", "Corvane"), ("Australia", "Corvane"), ("Corvane", "Austria")] * 2
    threads = [post(f"t{number}", text=report.format(*two)) for number, two in enumerate(names)]
    assert about(feed(*threads)) == ["t0", "t1", "t2"]


def test_a_forged_posting_time_does_not_get_past_a_mute(hearsay, database, feed):
    feed(post("a", text=RUMOR))
    hearsay("claims", "mute", 1)
    forged = [post(f"f{n}", text=RUMOR, posted_at=START - timedelta(days=4 * n)) for n in range(9)]
    assert feed(*forged) == []
    assert database.rows("SELECT threads FROM claims") == [(10,)]


def test_an_account_counts_once_and_never_for_its_own_post(database, feed, monkeypatch):
    monkeypatch.delenv("HEARSAY_MIN_REACH")
    accounts = ["ada"] * 5 + ["bo"] * 5 + ["cy", "di"]
    *few, last = (Repost(f"r{n}", "a", START, each) for n, each in enumerate(accounts))
    assert feed(*few[:3]) == feed(post("a", text=RUMOR, author=Author("ada")), *few) == []
    assert database.rows("SELECT reach FROM claims UNION SELECT reach FROM thread_scores") == [(2,)]
    assert feed(last)[0]["data"]["items"][0]["reach"] == 3


def test_a_burst_is_grouped_in_short_transactions_with_the_same_result(database, feed, monkeypatch):
    monkeypatch.setattr(grouping, "MOST_SECONDS", 0)
    texts = [RUMOR, OTHERS[0], SAME] * 4
    assert about(feed(*(post(f"t{n:02}", text=t) for n, t in enumerate(texts)))) == ["t00", "t01"]
    assert database.rows("SELECT threads FROM claims ORDER BY claim_id") == [(8,), (4,)]
    assert database.rows("SELECT count(DISTINCT xmin::text) FROM alerts") == [(12,)]
