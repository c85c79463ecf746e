"""The channel that posts signed JSON to a program."""

from datetime import UTC, datetime

import msgspec
from pydantic import SecretStr
from standardwebhooks import Webhook

from hearsay.channels.channel import HttpChannel
from hearsay.channels.message import Message
from hearsay_shared.errors import HearsayError


class WebhookChannel(HttpChannel):
    """A webhook that follows the Standard Webhooks specification."""

    name = "webhook"

    def __init__(self, url: SecretStr, secret: SecretStr | None) -> None:
        if not secret:
            raise HearsayError(
                "HEARSAY_WEBHOOK_URL needs HEARSAY_WEBHOOK_SECRET, which signs the messages. "
                "Make one with: echo whsec_$(openssl rand -base64 32)"
            )
        super().__init__(url)
        self._signer = Webhook(secret.get_secret_value())

    def send(self, message: Message) -> None:
        data = {"id": message.id, "title": message.title, "items": message.items}
        payload = {"type": message.type, "timestamp": message.timestamp, "data": data}
        body, now = msgspec.json.encode(payload), datetime.now(UTC)
        headers = {
            "webhook-id": message.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message.id, now, body.decode()),
        }
        self.post(body, **headers)
