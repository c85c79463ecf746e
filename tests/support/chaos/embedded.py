"""`hearsay watch bluesky` with no broker, and the faults that only it can meet."""

import random
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from pathlib import Path

import psutil

from chaos import faults
from chaos.compare import differences, rows
from chaos.rig import Process, Rig
from chaos.story import in_order
from hearsay.records import ChangeRecord, Origin, record_of
from hearsay_shared.changes import AccountStatus, Change, Deletion, Repost
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.formats.bluesky import read_event
from hearsay_shared.formats.fields import parse_object
from hearsay_shared.posts import Post
from loopback.bluesky import POST, REPOST, BlueskyServer
from loopback.server import Json

WATCHER = "watcher"
_ORIGIN = Origin("bluesky", live=True, may_notify=True)
_KEYWORD = "flood"
_FROZEN_SECONDS = 16
"""Postgres ends a transaction that has idled for 15 s."""


class EmbeddedRig(Rig):
    """Its stream keeps its order, as Jetstream's does."""

    def __init__(self, folder: Path, seed: int, cleanup: ExitStack) -> None:
        super().__init__(folder, in_order(random.Random(seed)), cleanup)
        self.bluesky = cleanup.enter_context(BlueskyServer())
        self.bluesky.overshoot = timedelta(hours=1)
        self.environment |= self.bluesky.environment
        self._addresses: dict[str, str] = {}
        self._deleted: set[str] = set()
        self.workers = {WATCHER: self.start(WATCHER)}
        self.wait_for(lambda: self.bluesky.connected, "the watcher to connect")

    def start(self, worker: str) -> Process:
        return self.hearsay("watch", "bluesky", _KEYWORD)

    def deliver(self, batch: Sequence[Change]) -> list[ChangeRecord]:
        frames = [self.bluesky.write(event) for each in batch if (event := self._event(each))]
        found = (each for frame in frames for each in read_event(parse_object(frame), ""))
        return [record_of(each, _ORIGIN) for each in found if not isinstance(each, DeadLetter)]

    def send_bad_records(self) -> None:
        self.bad_records.append(("reader", self.bluesky.write(f"broken {len(self.bad_records)}")))

    def _event(self, change: Change) -> Json | None:
        if isinstance(change, AccountStatus):
            account = {"active": change.active, "status": None if change.active else "takendown"}
            return {"did": change.author_id, "kind": "account", "account": account}
        if isinstance(change, Deletion):
            self._deleted.add(change.name)
            return _commit(self._addresses[change.name], "delete", {})
        record: Json = {"createdAt": change.posted_at.isoformat()}
        if isinstance(change, Repost):
            if change.original_id in self._deleted:  # A watcher keeps only what touches its posts.
                return None
            record["subject"] = {"uri": self._addresses[change.original_id]}
            return _commit(f"at://{_did(change.author_id)}/{REPOST}/{change.id}", "create", record)
        record["text"] = f"{change.text} {_KEYWORD}"
        self._addresses[change.id] = address = f"at://{_did(change.author.id)}/{POST}/{change.id}"
        if change.parent_id:
            record["reply"] = self._reply(change, change.parent_id)
        return _commit(address, "update" if change.edited_at else "create", record)

    def _reply(self, post: Post, parent_id: str) -> Json:
        parent, root = ({"uri": self._addresses[each]} for each in (parent_id, post.thread_id))
        return {"parent": parent} if post.loose else {"parent": parent, "root": root}


def _did(author: str | None) -> str:
    """The stand-in has no profile for a "gone" account, so the calm run needs none either."""
    return author if author and author.startswith("did:") else f"did:plc:gone-{author}"


def _commit(address: str, operation: str, record: Json) -> Json:
    did, collection, key = address.removeprefix("at://").split("/")
    commit = {"operation": operation, "collection": collection, "rkey": key, "record": record}
    return {"did": did, "kind": "commit", "commit": commit}


def freeze(rig: EmbeddedRig) -> None:
    rig.workers[WATCHER].send_signal(signal.SIGSTOP)
    time.sleep(_FROZEN_SECONDS)
    rig.workers[WATCHER].send_signal(signal.SIGCONT)


def kill_the_model(rig: EmbeddedRig) -> None:
    """The watcher ends with an error, and its supervisor starts it again."""
    watcher = rig.workers[WATCHER]
    [copy, *_] = (c for each in psutil.Process(watcher.pid).children() for c in each.children())
    copy.kill()
    watcher.wait()
    rig.workers[WATCHER] = rig.start(WATCHER)


def drop_jetstream(rig: EmbeddedRig) -> None:
    rig.bluesky.drop()


def refuse_jetstream(rig: EmbeddedRig) -> None:
    rig.bluesky.refusals.extend([503, 429])
    rig.bluesky.drop()


def start_a_second_watcher(rig: EmbeddedRig) -> None:
    """It must be refused, although the first one has just lost its connections."""
    faults.drop_connections(rig)
    time.sleep(2)
    second = rig.start(WATCHER)
    rig.wait_for(lambda: second.poll() is not None, "the second watcher to be refused")
    if "another `hearsay watch`" not in rig.logs[second].read_text():
        raise HearsayError(f"a second watcher was not refused; see {rig.logs[second]}")


def kill_a_replay(rig: EmbeddedRig) -> None:
    """It has databases of its own, and is killed with posts stored and not scored."""
    file, _ = faults.write_posts(rig, 700)
    names = [rig.new_id().replace("-", each) for each in ("killed", "whole")]
    for name in names:
        rig.postgres.create(name)
    killed, whole = map(rig.open, names)

    def replay(name: str, *options: str) -> Process:
        return rig.hearsay(
            "replay", str(file), *options, HEARSAY_DATABASE_URL=rig.postgres.url(name)
        )

    with replay(names[0], "--speed", "40") as first:
        rig.wait_for(lambda: rows(killed, "SELECT 1 FROM due_threads"), "the replay")
        first.kill()
    for name in names:
        rig.expect_success(replay(name))
    if found := differences(killed, whole):
        raise HearsayError(f"a replay that was killed and run again differs: {found[0]}")


QUICK = ["drop Jetstream", "refuse Jetstream", *faults.QUICK]
FAULTS: dict[str, Callable[[EmbeddedRig], None]] = {
    "kill the watcher": partial(faults.kill, WATCHER),
    "hang up the watcher": partial(faults.hang_up, WATCHER),
    "freeze the watcher": freeze,
    "kill the model": kill_the_model,
    "drop Jetstream": drop_jetstream,
    "refuse Jetstream": refuse_jetstream,
    "start a second watcher": start_a_second_watcher,
    "kill a replay": kill_a_replay,
    **faults.FAULTS,
}
