"""The HTTP server that the stand-ins are built on."""

import json
import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import time
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

Json = dict[str, Any]


@dataclass
class Request:
    """A request that a server has received."""

    method: str
    path: str
    query: dict[str, list[str]]
    headers: dict[str, str]
    body: bytes
    at: float = field(default_factory=time)

    def get(self, name: str) -> str:
        return self.query.get(name, [""])[0]


@dataclass
class Answer:
    """A response for a server to send."""

    status: int = 200
    body: Json | list[Json] | bytes = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


class Server:
    """An HTTP server on loopback that keeps its requests, and whose answers a test can script."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.scripted: defaultdict[str, deque[Answer]] = defaultdict(deque)
        """The answers to give first, one to each request, by path."""
        self.port = 0
        self._server: ThreadingHTTPServer | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def sent_to(self, path: str) -> list[Request]:
        return [each for each in self.requests if each.path == path]

    def answer(self, request: Request, handler: BaseHTTPRequestHandler) -> Answer | None:
        """Return the answer, or None after writing one to the handler."""
        raise NotImplementedError

    def start(self) -> None:
        """Start serving. After a `stop`, use the same port again."""
        serve = self._serve

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self) -> None:
                with suppress(ConnectionError):
                    serve(self)
                self.close_connection = True

            do_POST = do_PUT = do_GET  # noqa: N815

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _serve(self, handler: BaseHTTPRequestHandler) -> None:
        address = urlsplit(handler.path)
        headers = {name.lower(): value for name, value in handler.headers.items()}
        body = handler.rfile.read(int(headers.get("content-length", 0)))
        request = Request(handler.command, address.path, parse_qs(address.query), headers, body)
        self.requests.append(request)
        script = self.scripted[request.path]
        if answer := script.popleft() if script else self.answer(request, handler):
            content = (
                answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
            )
            handler.send_response(answer.status)
            extra = {
                "content-type": "application/json",
                "content-length": str(len(content)),
                "connection": "close",
            }
            for name, value in (answer.headers | extra).items():
                handler.send_header(name, value)
            handler.end_headers()
            handler.wfile.write(content)
