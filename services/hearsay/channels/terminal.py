"""The channel that prints messages on standard output."""

from rich.text import Text

from hearsay.channels.message import Message
from hearsay.display.terminal import excerpt, open_console, printable


class TerminalChannel:
    """The terminal of the command or the worker that runs the notifier."""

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
