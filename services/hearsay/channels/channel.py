"""What a channel must do, and the part that all channels over HTTP share."""

from typing import Protocol

from pydantic import SecretStr

from hearsay.channels.message import Message
from hearsay.runtime.http_client import HttpClient

TIMEOUT_SECONDS = 20
"""Standard Webhooks advises 15 to 30 s."""


class Channel(Protocol):
    """A place that messages are sent to. The notifier sees to their order, budget and retries."""

    name: str
    """The outbox files the channel's messages under this name."""

    def send(self, message: Message) -> None:
        """Block until the message has arrived, or raise RequestError within TIMEOUT_SECONDS.

        The error's text is stored, so it must hold no secret. A 410 closes the channel.
        """


class HttpChannel(HttpClient):
    """The base of a channel that posts JSON to a secret address."""

    def __init__(self, url: SecretStr) -> None:
        super().__init__(timeout=TIMEOUT_SECONDS)
        self._url = url.get_secret_value()

    def post(self, body: bytes, **headers: str) -> None:
        headers["content-type"] = "application/json"
        with self.request("POST", self._url, content=body, headers=headers):
            pass  # The answer's body is never read: it can be huge, or repeat the address.
