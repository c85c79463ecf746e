"""A stand-in for Jetstream's `/subscribe`, and for Bluesky's profiles, handles and threads."""

import itertools
import json
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from websockets import http11
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

from loopback.server import Answer, Json, Request, Server

POST = "app.bsky.feed.post"
REPOST = "app.bsky.feed.repost"
PROFILES = "/xrpc/app.bsky.actor.getProfiles"


class BlueskyServer(Server):
    """A Bluesky on loopback, on which a test posts, edits and deletes."""

    def __init__(self) -> None:
        super().__init__()
        self.subscriptions: list[dict[str, list[str]]] = []
        self.refusals: deque[int] = deque()
        """Statuses with which to refuse the next subscriptions."""
        self.connected = False
        self.overshoot = timedelta(0)
        """How far before a cursor the stream starts, as it does on the public hosts."""
        self._events: list[tuple[int, str, str]] = []
        self._records: dict[str, Json] = {}
        self._changed = threading.Condition()
        self._drops = 0
        self._keys = itertools.count(1)
        self._sockets = serve(self._subscribe, "127.0.0.1", 0, process_request=self._admit)
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()

    @property
    def environment(self) -> dict[str, str]:
        socket = f"ws://127.0.0.1:{self._sockets.socket.getsockname()[1]}/subscribe"
        return {"HEARSAY_JETSTREAM_URL": socket, "HEARSAY_BLUESKY_API_URL": self.url}

    def post(
        self,
        text: str,
        author: str = "ada",
        parent: str | None = None,
        quoted: str | None = None,
        ago: timedelta = timedelta(0),
    ) -> str:
        record: Json = {"text": text}
        if parent:
            root = self._records[parent].get("reply", {}).get("root", {"uri": parent})
            record["reply"] = {"parent": {"uri": parent}, "root": root}
        if quoted:
            record["embed"] = {"$type": "app.bsky.embed.record", "record": {"uri": quoted}}
        return self._create(author, POST, record, ago)

    def repost(self, address: str, author: str = "bo") -> str:
        return self._create(author, REPOST, {"subject": {"uri": address}}, timedelta(0))

    def edit(self, address: str, text: str) -> None:
        self._commit(
            address, {"operation": "update", "record": self._records[address] | {"text": text}}
        )

    def delete(self, address: str) -> None:
        del self._records[address]
        self._commit(address, {"operation": "delete"})

    def close_account(self, author: str, status: str) -> None:
        account = {"active": False, "status": status}
        self.write({"did": f"did:plc:{author}", "kind": "account", "account": account})

    def reopen_account(self, author: str) -> None:
        self.write({"did": f"did:plc:{author}", "kind": "account", "account": {"active": True}})

    def write(self, event: Json | str, ago: timedelta = timedelta(0)) -> str:
        """Send an event, or a text as it is, and return the frame."""
        time_us = int((datetime.now(UTC) - ago).timestamp() * 1e6)
        collection = "" if isinstance(event, str) else event.get("commit", {}).get("collection", "")
        frame = event if isinstance(event, str) else json.dumps(event | {"time_us": time_us})
        with self._changed:
            self._events.append((time_us, collection, frame))
            self._changed.notify_all()
        return frame

    def drop(self) -> None:
        with self._changed:
            self._drops, self.connected = self._drops + 1, False
            self._changed.notify_all()

    def stop(self) -> None:
        self.drop()
        self._sockets.shutdown()
        super().stop()

    def answer(self, request: Request, handler: BaseHTTPRequestHandler) -> Answer:
        if request.path == PROFILES and len(actors := request.query["actors"]) <= 25:
            return Answer(body={"profiles": [_profile(did) for did in actors if "gone" not in did]})
        if request.path.endswith("resolveHandle") and request.get("handle").endswith(".test"):
            return Answer(body={"did": f"did:plc:{request.get('handle').removesuffix('.test')}"})
        if request.path.endswith("getPostThread") and request.get("uri") in self._records:
            return Answer(body={"thread": self._view(request.get("uri"))})
        return Answer(400, {"error": "NotFound"})

    def _create(self, author: str, collection: str, record: Json, ago: timedelta) -> str:
        address = f"at://did:plc:{author}/{collection}/3k{next(self._keys):06}"
        created_at = (datetime.now(UTC) - ago).isoformat()
        self._records[address] = record = record | {"$type": collection, "createdAt": created_at}
        self._commit(address, {"operation": "create", "record": record}, ago)
        return address

    def _commit(self, address: str, commit: Json, ago: timedelta = timedelta(0)) -> None:
        did, collection, key = address.removeprefix("at://").split("/")
        commit = commit | {"collection": collection, "rkey": key}
        self.write({"did": did, "kind": "commit", "commit": commit}, ago)

    def _view(self, address: str) -> Json:
        answers = [
            self._view(key)
            for key, record in self._records.items()
            if record.get("reply", {}).get("parent", {}).get("uri") == address
        ]
        blocked = {"$type": "app.bsky.feed.defs#blockedPost", "blocked": True}
        post = {"uri": address, "record": self._records[address]}
        return {"post": post, "replies": [*answers, blocked]}

    def _admit(self, socket: ServerConnection, request: http11.Request) -> http11.Response | None:
        self.subscriptions.append(parse_qs(urlsplit(request.path).query))
        return socket.respond(self.refusals.popleft(), "Refused") if self.refusals else None

    def _subscribe(self, socket: ServerConnection) -> None:
        query = self.subscriptions[-1]
        cursor, wanted = int(query.get("cursor", [0])[0]), ["", *query["wantedCollections"]]
        start = cursor - self.overshoot // timedelta(microseconds=1)
        with self._changed:
            drops, position, self.connected = self._drops, 0 if cursor else len(self._events), True
        with suppress(ConnectionClosed):
            while self._drops == drops:
                with self._changed:
                    if position == len(self._events):
                        self._changed.wait(0.1)
                    batch = self._events[position:] if self._drops == drops else []
                position += len(batch)
                for time_us, collection, frame in batch:
                    if time_us >= start and collection in wanted:
                        socket.send(frame)
        socket.close_socket()


def _profile(did: str) -> Json:
    return {
        "did": did,
        "handle": f"{did.removeprefix('did:plc:')}.test",
        "followersCount": 4_321,
        "followsCount": 87,
        "createdAt": "2024-02-01T00:00:00.000Z",
    }
