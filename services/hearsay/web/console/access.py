"""The checks that decide who may see a page or send a form."""

import hmac
import secrets
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from filelock import FileLock
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from hearsay.hosts import ip_address_in, is_loopback
from hearsay.settings import SHORTEST_TOKEN, Settings
from hearsay_shared.errors import HearsayError

_COOKIE = "hearsay_session"
_SESSION_SECONDS = 30 * 24 * 3_600


def _host_of(request: Request) -> str:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""


def _own_token(file: Path) -> str:
    """Read the token from a file that only this account can read, and make one if there is none."""
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock"), mode=0o600):
            file.touch(mode=0o600)
            file.chmod(0o600)
            if len(token := file.read_text(errors="replace").strip()) < SHORTEST_TOKEN:
                file.write_text(token := secrets.token_hex(24))
            return token
    except OSError as error:
        raise HearsayError(
            f"cannot keep the console's token in {file}: {error.strerror}"
        ) from error


class Access:
    """The checks of one console, which has the operator's token or else makes its own."""

    def __init__(self, settings: Settings) -> None:
        given = settings.console_token
        self._is_shared = given is not None
        self.token = given.get_secret_value() if given else _own_token(settings.console_token_file)
        self._public_url = settings.public_url or ""
        self._public_host = urlsplit(self._public_url).hostname
        self.form_token = hmac.new(self.token.encode(), b"form", "sha256").hexdigest()

    def with_sessions(self, app: ASGIApp) -> ASGIApp:
        """Add sessions to `app`. The cookie is Secure on the public https host, and only there."""
        sessions = partial(SessionMiddleware, app, self.token, _COOKIE, _SESSION_SECONDS)

        async def choose(scope: Scope, receive: Receive, send: Send) -> None:
            is_public = scope["type"] == "http" and _host_of(Request(scope)) == self._public_host
            secure = is_public and self._public_url.startswith("https:")
            await sessions(https_only=secure)(scope, receive, send)

        return choose

    def allows_host(self, request: Request) -> bool:
        """Check the Host header. Another site can point its name at us, but not a bare address."""
        host = _host_of(request)
        known = bool(host) and (host == self._public_host or bool(ip_address_in(host)))
        return is_loopback(host) or (known and self._is_shared)

    def sign_in(self, request: Request, token: str) -> bool:
        """Start a session if the token is right, and return whether it was."""
        if right := _same(token.strip(), self.token):
            request.session["signed_in"] = True
        return right

    def is_signed_in(self, request: Request) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        return _same(bearer.strip(), self.token) or "signed_in" in request.session

    async def read_form(self, request: Request, signed: bool = True) -> dict[str, str]:
        """Return a form's fields, or raise HTTPException unless one of our own pages sent it."""
        origin = request.headers.get("origin")
        ours = origin in (None, self._public_url) or (
            (origin or "").partition("://")[2] == request.headers.get("host")
        )
        if not ours or request.headers.get("sec-fetch-site") not in (None, "same-origin", "none"):
            raise HTTPException(
                403, "This form was sent from another site, so nothing was changed."
            )
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        if signed and not _same(form.get("form_token", ""), self.form_token):
            raise HTTPException(403, "This form is out of date. Go back, reload, and try again.")
        return form


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
