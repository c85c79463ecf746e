"""The part of Grafana's HTTP API that `grafana push` uses."""

import json
from http.server import BaseHTTPRequestHandler

from loopback.server import Answer, Json, Request, Server

TOKEN = "invented-grafana-token"
_KINDS = (
    "/api/folders",
    "/api/datasources",
    "/api/v1/provisioning/alert-rules",
    "/api/dashboards/db",
)


class GrafanaServer(Server):
    """A Grafana on loopback that keeps what is pushed to it."""

    def __init__(self) -> None:
        super().__init__()
        self.things: dict[tuple[str, str], Json] = {}

    def answer(self, request: Request, handler: BaseHTTPRequestHandler) -> Answer:
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return Answer(401, {"message": "Invalid API key"})
        kind = next(each for each in _KINDS if request.path.startswith(each))
        uid = request.path.removeprefix(kind).rpartition("/")[2]
        body = json.loads(request.body or "{}")
        if request.method == "GET" and not uid:
            return Answer(body=[each for key, each in self.things.items() if key[0] == kind])
        if request.method == "POST":
            uid = body.get("dashboard", body)["uid"]
            if (kind, uid) in self.things and not body.get("overwrite"):
                return Answer(409, {"message": "It exists"})
        elif (kind, uid) not in self.things:
            return Answer(404, {"message": "Not found"})
        if request.method != "GET":
            self.things[kind, uid] = body
        return Answer(body=self.things[kind, uid])
