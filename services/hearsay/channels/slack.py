"""The channel that posts to Slack. A post goes only into plain text, and is escaped besides."""

from html import escape

import msgspec

from hearsay.channels.channel import HttpChannel
from hearsay.channels.message import Item, Message
from hearsay.display.terminal import excerpt

# Escaping can make a text five times as long. Slack takes 3,000 characters, or 2,000 in a field.
_POST_LENGTH = 500
_POST_LENGTH_IN_DIGEST = 200
_FIELD_LENGTH = 390
_LONGEST_LINK = 1_900

Block = dict[str, object]


class SlackChannel(HttpChannel):
    """An incoming webhook of Slack's, which takes a message as blocks."""

    name = "slack"

    def send(self, message: Message) -> None:
        title = _plain(message.title, _POST_LENGTH)
        sections = [_section(item, message.is_digest) for item in message.items]
        payload = {
            "text": title["text"],
            "mrkdwn": False,
            "unfurl_links": False,
            "unfurl_media": False,
            "blocks": [{"type": "section", "text": title}, *sections],
        }
        self.post(msgspec.json.encode(payload))


def _section(item: Item, brief: bool) -> Block:
    byline = f"{item.author}: " if item.author else ""
    post = _plain(byline + item.text, _POST_LENGTH_IN_DIGEST if brief else _POST_LENGTH)
    why = item.headline if brief else "; ".join(item.reasons)
    fields = [_plain(each, _FIELD_LENGTH) for each in (why, item.figures) if each]
    links = [escape(url, quote=False) for url in (item.url, item.console_url) if url]
    fields += [
        {"type": "mrkdwn", "text": f"<{link}>", "verbatim": True}
        for link in links
        if len(link) <= _LONGEST_LINK
    ] or [_plain(f"Thread {item.thread_id}", _FIELD_LENGTH)]
    return {"type": "section", "text": post, "fields": fields}


def _plain(text: str, length: int) -> Block:
    escaped = escape(excerpt(text, length), quote=False)
    return {"type": "plain_text", "text": escaped or "(no text)", "emoji": False}
