"""What a channel must do, and the part that all channels over HTTP share."""

from typing import Protocol

import httpx
from pydantic import SecretStr

from hearsay.channels.message import Message
from hearsay.runtime import http_client

TIMEOUT_SECONDS = 20
"""Standard Webhooks advises 15 to 30 s."""


class DeliveryError(Exception):
    """A message did not arrive. The error's text is stored, so it must hold no address."""

    def __init__(self, cause: str, retry_after: float = 0, gone: bool = False) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.gone = gone
        """Whether the receiver has asked for no more messages at this address."""


class Channel(Protocol):
    """A place that messages are sent to. The notifier sees to their order, budget and retries."""

    name: str
    """The outbox files the channel's messages under this name."""

    def send(self, message: Message) -> None:
        """Block until the message has arrived, or raise DeliveryError within TIMEOUT_SECONDS."""


class HttpChannel:
    """The base of a channel that posts JSON to a secret address."""

    def __init__(self, url: SecretStr) -> None:
        self._url = url.get_secret_value()
        self._client = http_client.open_client(timeout=TIMEOUT_SECONDS)

    def post(self, body: bytes, **headers: str) -> None:
        """Send the body. The answer's own is never read: it can be huge, or repeat the address."""
        headers["content-type"] = "application/json"
        try:
            with self._client.stream("POST", self._url, content=body, headers=headers) as answer:
                if not answer.is_success:
                    cause, wait = http_client.status_of(answer), http_client.retry_after(answer)
                    raise DeliveryError(cause, wait, answer.status_code == httpx.codes.GONE)
        except httpx.HTTPError as error:
            raise DeliveryError(http_client.describe(error)) from None
