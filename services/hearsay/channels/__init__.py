"""The channels that messages are sent to, with the messages' wording and their hourly budget.

A channel implements `channel.Channel`. The steps to add one are in docs/extending.md.
"""

from hearsay.channels.channel import Channel
from hearsay.channels.slack import SlackChannel
from hearsay.channels.terminal import TerminalChannel
from hearsay.channels.webhook import WebhookChannel
from hearsay.settings import Settings


def open_channels(settings: Settings) -> list[Channel]:
    """Return the terminal, and each other channel that the settings name."""
    channels: list[Channel] = [TerminalChannel()]
    if settings.webhook_url:
        channels.append(WebhookChannel(settings.webhook_url, settings.webhook_secret))
    if settings.slack_url:
        channels.append(SlackChannel(settings.slack_url))
    return channels
