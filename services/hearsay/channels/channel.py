"""The terminal, a signed webhook, and Slack."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Protocol

import httpx
import msgspec
from rich.text import Text
from standardwebhooks import Webhook

from hearsay.channels.message import Message
from hearsay.channels.slack import slack_payload
from hearsay.display.terminal import excerpt, open_console, printable
from hearsay.runtime import http_client
from hearsay.settings import Settings
from hearsay_shared.errors import HearsayError

TIMEOUT_SECONDS = 20
"""Standard Webhooks advises 15 to 30 s."""


class DeliveryError(Exception):
    """Its text holds no address."""

    def __init__(self, cause: str, retry_after: float = 0, gone: bool = False) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.gone = gone
        """The receiver has asked for no more messages at this address."""


class Channel(Protocol):
    name: str

    def send(self, message: Message) -> None:
        """Raise DeliveryError unless the message has arrived."""


def open_channels(settings: Settings) -> list[Channel]:
    channels: list[Channel] = [TerminalChannel()]
    if settings.webhook_url:
        if not settings.webhook_secret:
            raise HearsayError(
                "HEARSAY_WEBHOOK_URL needs HEARSAY_WEBHOOK_SECRET, which signs the messages. "
                "Make one with: echo whsec_$(openssl rand -base64 32)"
            )
        secret = settings.webhook_secret.get_secret_value()
        channels.append(WebhookChannel(settings.webhook_url.get_secret_value(), secret))
    if settings.slack_url:
        channels.append(SlackChannel(settings.slack_url.get_secret_value()))
    return channels


class TerminalChannel:
    name = "terminal"

    def send(self, message: Message) -> None:
        lines = []
        for item in message.items:
            lines += [item.headline] if message.is_digest else []
            lines += [
                f"{f'@{item.author}: ' if item.author else ''}{excerpt(item.text, 600)}",
                item.url or f"Thread {item.thread_id}",
                *filter(None, [item.console_url]),
                item.figures,
                *(f"- {reason}" for reason in item.reasons),
            ]
        heading = Text(f"{message.timestamp:%H:%M:%S} UTC  {printable(message.title)}", "bold")
        body = "".join(f"\n  {printable(line)}" for line in lines)
        open_console().print(Text.assemble(heading, body), soft_wrap=True)


class WebhookChannel:
    """Follows the Standard Webhooks specification."""

    name = "webhook"

    def __init__(self, url: str, secret: str) -> None:
        self._url, self._signer = url, Webhook(secret)
        self._client = http_client.open_client(timeout=TIMEOUT_SECONDS)

    def send(self, message: Message) -> None:
        data = {"id": message.id, "title": message.title, "items": message.items}
        payload = {"type": message.type, "timestamp": message.timestamp, "data": data}
        body, now = msgspec.json.encode(payload), datetime.now(UTC)
        headers = {
            "webhook-id": message.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message.id, now, body.decode()),
        }
        _post(self._client, self._url, body, headers)


class SlackChannel:
    name = "slack"

    def __init__(self, url: str) -> None:
        self._url, self._client = url, http_client.open_client(timeout=TIMEOUT_SECONDS)

    def send(self, message: Message) -> None:
        _post(self._client, self._url, msgspec.json.encode(slack_payload(message)), {})


def _post(client: httpx.Client, url: str, body: bytes, headers: Mapping[str, str]) -> None:
    """The answer's body is never read: it could be huge, or repeat the address."""
    headers = {"content-type": "application/json", **headers}
    try:
        with client.stream("POST", url, content=body, headers=headers) as response:
            if not response.is_success:
                gone = response.status_code == httpx.codes.GONE
                raise DeliveryError(
                    http_client.status_of(response), http_client.retry_after(response), gone
                )
    except httpx.HTTPError as error:
        raise DeliveryError(http_client.describe(error)) from None
