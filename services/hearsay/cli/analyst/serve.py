"""`hearsay serve`."""

from typing import Annotated

import typer


def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs HEARSAY_CONSOLE_TOKEN.")
    ] = "127.0.0.1",
) -> None:
    """Serve the console: a queue of claims and threads, and each thread's explanation."""
    from hearsay.settings import load_settings
    from hearsay.web.console.server import run_console

    run_console(load_settings(), host, port)
