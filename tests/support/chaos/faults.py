"""The faults that both runners can meet. Each returns when it has ended."""

import json
import signal
import time
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import msgspec

from chaos.compare import rows
from chaos.rig import POISON, Rig
from chaos.story import changes
from hearsay.records import Origin, record_of
from hearsay_shared.changes import AccountStatus, Deletion
from hearsay_shared.posts import Post
from loopback.receiver import PATH
from loopback.server import Answer

POSTGRES_DOWN_SECONDS = 30
_DROP = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = 'hearsay' AND pid <> pg_backend_pid()
"""


def kill(worker: str, rig: Rig) -> None:
    rig.workers[worker].kill()
    rig.workers[worker].wait()
    rig.workers[worker] = rig.start(worker)


def hang_up(worker: str, rig: Rig) -> None:
    """Its terminal is closed, which it must take as a request to stop."""
    rig.workers[worker].send_signal(signal.SIGHUP)
    rig.expect_success(rig.workers[worker])
    rig.workers[worker] = rig.start(worker)


def stop_postgres(rig: Rig) -> None:
    rig.postgres.stop()
    time.sleep(POSTGRES_DOWN_SECONDS)
    rig.postgres.start()


def drop_connections(rig: Rig) -> None:
    for _ in range(5):
        rows(rig.database, _DROP)
        time.sleep(0.3)


def poison_a_batch(rig: Rig) -> None:
    source = rig.new_post("An invented source")
    rig.send([source, *(rig.new_post(words, source) for words in ("One", POISON, "Three"))])


def send_large_posts(rig: Rig) -> None:
    """They are within every limit, and take 36 MB as JSON."""
    source = rig.new_post("An invented source")
    rig.send([source, *(rig.new_post("\x01" * 99_000, source) for _ in range(60))])


def hide_accounts(rig: Rig) -> None:
    """Two accounts are taken down, and one of them returns."""
    authors = [_new_thread_by_one_author(rig) for _ in range(2)]
    rig.send([AccountStatus(each, False, datetime.now(UTC)) for each in authors])
    hidden = f"SELECT FROM hidden_posts WHERE author_id = '{authors[0]}'"
    rig.wait_for(lambda: rows(rig.database, hidden), "the posts to be hidden")
    rig.send([AccountStatus(authors[0], True, datetime.now(UTC))])


def forget_an_author(rig: Rig) -> None:
    author = _new_thread_by_one_author(rig)
    rig.expect_success(rig.hearsay("forget", "--author", author))
    rig.sent.append(record_of(Deletion(author=author), Origin("forget")))


def fail_the_webhook(rig: Rig) -> None:
    rig.receiver.scripted[PATH].extend([Answer(500), Answer(429, headers={"retry-after": "2"})] * 2)
    rig.receiver.stop()
    time.sleep(2)
    rig.receiver.start()


def replay_beside(rig: Rig) -> None:
    """A replay into the same database runs beside the stream."""
    file, posts = write_posts(rig, 200)
    rig.expect_success(rig.hearsay("replay", str(file)))
    rig.sent.extend(record_of(each, Origin(file.name)) for each in posts)


def write_posts(rig: Rig, count: int) -> tuple[Path, list[Post]]:
    """Write the posts among so many changes to a file, with ids that no other post has."""
    prefix = rig.new_id()
    story = msgspec.json.encode(
        [c for c in islice(changes(len(rig.sent)), count) if isinstance(c, Post)]
    )
    posts = msgspec.json.decode(
        story.replace(b'id":"p', f'id":"{prefix}-'.encode()), type=list[Post]
    )
    records = (msgspec.to_builtins(p) | ({"thread_id": None} if p.loose else {}) for p in posts)
    (file := rig.folder / f"{prefix}.jsonl").write_text("\n".join(map(json.dumps, records)))
    return file, posts


def _new_thread_by_one_author(rig: Rig) -> str:
    """Return the author of a source and of a reply to it, once the thread is scored."""
    source = rig.new_post("An invented source", author=(author := f"did:plc:gone-{rig.new_id()}"))
    posts = [source, rig.new_post("Mine", source, author), rig.new_post("Theirs", source)]
    rig.wait_for_scores(rig.send(posts))
    return author


QUICK: dict[str, Callable[[Rig], None]] = {
    "drop connections": drop_connections,
    "poison a batch": poison_a_batch,
    "send large posts": send_large_posts,
    "hide accounts": hide_accounts,
    "forget an author": forget_an_author,
    "fail the webhook": fail_the_webhook,
}
FAULTS = {**QUICK, "stop Postgres": stop_postgres, "replay beside": replay_beside}
