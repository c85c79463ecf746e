"""The command `hearsay serve`, which runs the console's web server."""

import socket
import sys
import threading
from typing import Annotated
from urllib.parse import urlencode

import typer
import uvicorn

from hearsay.hosts import is_loopback
from hearsay.runtime.signals import until_signaled
from hearsay.settings import load_settings
from hearsay.store.database import open_database
from hearsay.web.console.app import build_app
from hearsay_shared.errors import HearsayError


def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free port.")] = 8000,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="All but loopback need HEARSAY_CONSOLE_TOKEN."),
    ] = "127.0.0.1",
) -> None:
    """Serve the console: a queue of claims and threads, and each thread's explanation."""
    settings = load_settings()
    if not is_loopback(host) and not settings.console_token:
        raise HearsayError(
            f"on {host or 'every address'}, others can reach the console, so it needs "
            "HEARSAY_CONSOLE_TOKEN. Make one with: openssl rand -hex 24"
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise HearsayError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    with listener, open_database(settings) as database, until_signaled() as stop:
        config = uvicorn.Config(
            app := build_app(settings, database),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)
        # In the main thread, uvicorn would take the signals and raise them again after it stops.
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        shown = f"[{host}]" if ":" in host else host
        address = f"http://{shown}:{listener.getsockname()[1]}"
        print(f"The console is at {address}. Ctrl-C stops it.", file=sys.stderr)
        if not settings.console_token:
            link = f"{address}/sign-in?{urlencode({'token': app.state.access.token})}"
            print(f"Open this link to sign in, and keep it private: {link}", file=sys.stderr)
        thread.start()
        while thread.is_alive() and not stop.wait(0.2):
            pass
        server.should_exit = True
        thread.join()
