"""A stand-in for the server behind a webhook, or behind Slack's."""

import json
import threading
from http.server import BaseHTTPRequestHandler

from loopback.server import Answer, Json, Request, Server

SECRET = "whsec_" + "aW52ZW50ZWQg" * 4
PATH = "/hooks/invented-secret-path"


class Receiver(Server):
    """A server that keeps the messages that it is sent."""

    def __init__(self) -> None:
        super().__init__()
        self.taken: list[Request] = []
        self.answering = threading.Event()
        """While it is clear, a request is taken and its answer held back."""
        self.answering.set()

    @property
    def environment(self) -> dict[str, str]:
        return {"HEARSAY_WEBHOOK_URL": self.url + PATH, "HEARSAY_WEBHOOK_SECRET": SECRET}

    def messages(self, kind: str | None = None) -> list[Json]:
        bodies = [json.loads(each.body) for each in self.taken]
        return [each for each in bodies if kind in (None, each.get("type"))]

    def answer(self, request: Request, handler: BaseHTTPRequestHandler) -> Answer:
        self.taken.append(request)
        self.answering.wait()
        return Answer()

    def stop(self) -> None:
        self.answering.set()
        super().stop()
