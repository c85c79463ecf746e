"""Invented posts, and invented data sets in PHEME's layout."""

import json
import random
import tarfile
from datetime import UTC, datetime, timedelta

from hearsay_shared.posts import Author, Post

START = datetime(2015, 3, 1, 12, tzinfo=UTC)
RUMORS = [
    "BREAKING: {n} people reported dead after explosion at the {place}, witnesses say",
    "Unconfirmed reports: police say {n} hostages are being held inside the {place}",
]
CHATTER = [
    "What a lovely morning at the {place}, thank you all for {n} happy years",
    "My thoughts are with everyone who loves the {place} as much as we do, all {n} of you",
]
REPLIES = ["Is this true?", "So sad", "Source, please", "I was just there!", "That is wrong", ""]
QUICK = ("--no-invented", "--epochs", 2)
"""Options with which a training takes a second. They need the fixture `tiny_data`."""
PLACES = ["harbor", "museum", "market", "station", "stadium"]


def post(thread_id, number=0, text=None, **fields):
    """The source for number 0, and otherwise a reply that many minutes later."""
    chance = random.Random(f"{thread_id}/{number}")
    defaults = {
        "id": f"{thread_id}-{number}" if number else thread_id,
        "parent_id": thread_id if number else None,
        "text": f"{chance.choice(REPLIES)} {number}" if text is None else text,
        "posted_at": START + timedelta(minutes=number),
        "author": Author(
            handle=f"invented-{number}",
            followers=chance.randrange(10_000),
            friends=chance.randrange(900),
            favorites=chance.randrange(5_000),
            created_at=START - timedelta(days=chance.randrange(2_000)),
            verified=False,
            has_location=chance.random() < 0.5,
        ),
    }
    return Post(thread_id=thread_id, **defaults | fields)


def thread(thread_id, size, rumor=True):
    text = (RUMORS if rumor else CHATTER)[0].format(n=12, place="harbor")
    return [post(thread_id, 0, text), *(post(thread_id, number) for number in range(1, size))]


def tweet(tweet_id, text="An invented tweet", minute=0, parent=None, **fields):
    return {
        "id": tweet_id,
        "id_str": str(tweet_id),
        "text": text,
        "created_at": f"{START + timedelta(minutes=minute):%a %b %d %H:%M:%S +0000 %Y}",
        "in_reply_to_status_id": parent,
        "user": {
            "id": 7,
            "screen_name": "invented-user",
            "followers_count": tweet_id % 997,
            "friends_count": 20,
            "favourites_count": 30,
            "created_at": "Sat Mar 01 12:00:00 +0000 2014",
            "verified": False,
            "location": "Nowhere",
        },
    } | fields


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def write_thread(folder, source, replies=(), annotation=None, source_folder="source-tweets"):
    folder = folder / source["id_str"]
    write(folder / source_folder / f"{source['id']}.json", source)
    for reply in replies:
        write(folder / "reactions" / f"{reply['id']}.json", reply)
    if annotation is not None:
        write(folder / "annotation.json", annotation)
    return folder


def write_pheme(root, events=("flood", "fire"), threads=10):
    """In each event, every other thread is a rumor, and thread n has n % 5 replies."""
    for index, event in enumerate(events, 1):
        for number in range(threads):
            source_id = 500_000_000_000_000_000 + index * 100_000 + number * 100
            rumor = number % 2 == 0
            template = (RUMORS if rumor else CHATTER)[number // 2 % 2]
            text = template.format(n=number + index + 2, place=PLACES[number % 5])
            replies = [
                tweet(source_id + k, REPLIES[(number + k) % 6], number + k, source_id)
                for k in range(1, number % 5 + 1)
            ]
            annotation = {"is_rumour": "nonrumour"}
            if rumor:
                annotation = {"is_rumour": "rumour", "misinformation": int(number % 4 == 0)}
            folder = root / f"{event}-all-rnr-threads" / ("rumours" if rumor else "non-rumours")
            write_thread(folder, tweet(source_id, text, number), replies, annotation)
    return root


def pack(folder, path, mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        archive.add(folder, arcname=folder.name)
    return path


STANCES = {
    "Yes, I saw it myself": "support",
    "That is wrong, it never happened": "deny",
    "Is this true?": "query",
    "So sad": "comment",
}


def reddit(post_id, text, minute=0, parent=None):
    """A submission if it has no parent, and otherwise a comment."""
    data = {
        "id": post_id,
        "author": "invented-user",
        "created_utc": START.timestamp() + 60 * minute,
    }
    if parent:
        return {"kind": "t1", "data": data | {"body": text, "parent_id": parent}}
    child = {"kind": "t3", "data": data | {"title": text, "selftext": ""}}
    return {"kind": "Listing", "data": {"children": [child]}}


def write_rumoureval(root):
    """Three rumors for each of flood, fire and quake (the test set), and one from Reddit."""
    parts = {
        "flood": ("training/twitter-english", "training/train-key.json"),
        "fire": ("training/twitter-english", "training/dev-key.json"),
        "quake": ("test/twitter-en-test-data", "final-eval-key.json"),
    }
    for index, (event, (folder, key_file)) in enumerate(parts.items(), 1):
        stances, veracities = {}, {}
        for number, veracity in enumerate(("true", "false", "unverified")):
            source_id = index * 1_000 + number * 100
            source = tweet(source_id, RUMORS[number % 2].format(n=index, place=PLACES[number]))
            path = write_thread(root / folder / event, source, source_folder="source-tweet")
            veracities[str(source_id)], stances[str(source_id)] = veracity, "support"
            for reply_id, (text, stance) in enumerate(STANCES.items(), source_id + 1):
                write(path / f"replies/{reply_id}.json", tweet(reply_id, text, 1, source_id))
                stances[str(reply_id)] = stance
        if event == "flood":
            path = root / "training/reddit-training-data/abc"
            write(path / "source-tweet/abc.json", reddit("abc", "Do geese &amp; swans see God?"))
            write(path / "replies/r1.json", reddit("r1", "No, they do not", 1, "t3_abc"))
            veracities["abc"], stances["r1"] = "false", "deny"
        write(root / key_file, {"subtaskaenglish": stances, "subtaskbenglish": veracities})
    return root
