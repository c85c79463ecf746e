"""The command `hearsay test-message`, which tries each channel."""

from hearsay.channels import open_channels
from hearsay.channels.message import trial_message
from hearsay.runtime.http_client import RequestError
from hearsay.settings import load_settings
from hearsay_shared.errors import HearsayError


def test_message() -> None:
    """Send a test message to each channel that the settings name."""
    channels, message, failures = open_channels(load_settings()), trial_message(), []
    for channel in channels:
        try:
            channel.send(message)
            print(f"{channel.name}: delivered")
        except RequestError as error:
            failures.append(f"the {channel.name} channel failed: {error}")
    if failures:
        raise HearsayError("; ".join(failures))
    if len(channels) == 1:
        print("To reach others, set HEARSAY_SLACK_URL or HEARSAY_WEBHOOK_URL.")
