"""Who may see a page or send a form."""

import hmac
import secrets
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from filelock import FileLock
from starlette.exceptions import HTTPException
from starlette.requests import Request

from hearsay.hosts import ip_address_in, is_loopback
from hearsay.settings import Settings
from hearsay_shared.errors import HearsayError

COOKIE = "hearsay_session"
MAX_FORM_BYTES = 64_000
_SHORTEST_TOKEN = 16
HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def _host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _own_token(file: Path) -> str:
    """Read the token from a file that only this account can read, and make one if there is none."""
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock"), mode=0o600):
            file.touch(mode=0o600)
            file.chmod(0o600)
            if len(token := file.read_text(errors="replace").strip()) < _SHORTEST_TOKEN:
                file.write_text(token := secrets.token_hex(24))
            return token
    except OSError as error:
        raise HearsayError(
            f"cannot keep the console's token in {file}: {error.strerror}"
        ) from error


class Access:
    """The checks of one console. It always has a token: the operator's, or one of its own."""

    def __init__(self, settings: Settings) -> None:
        given = settings.console_token
        self._is_shared = given is not None
        self.token = given.get_secret_value() if given else _own_token(settings.console_token_file)
        self._public_url = settings.public_url or ""
        key = self.token.encode()
        self.session, self.form_token = (
            hmac.new(key, purpose, "sha256").hexdigest() for purpose in (b"session", b"form")
        )

    def is_ours(self, request: Request) -> bool:
        """Another site can point a name of its own at this machine, but never a bare address."""
        host = _host_of(f"//{request.headers.get('host', '')}")
        known = bool(host) and (host == _host_of(self._public_url) or bool(ip_address_in(host)))
        return is_loopback(host) or (known and self._is_shared)

    def is_signed_in(self, request: Request) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        return self.takes(bearer) or _same(request.cookies.get(COOKIE, ""), self.session)

    def takes(self, token: str) -> bool:
        return _same(token.strip(), self.token)

    def needs_https(self, request: Request) -> bool:
        public = self._public_url
        return public.startswith("https:") and request.url.hostname == _host_of(public)

    async def read_form(self, request: Request, signed: bool = True) -> dict[str, str]:
        """Raise HTTPException unless it was sent from one of our own pages."""
        origin = request.headers.get("origin")
        ours = origin in (None, self._public_url) or (
            (origin or "").partition("://")[2] == request.headers.get("host")
        )
        if not ours or request.headers.get("sec-fetch-site") not in (None, "same-origin", "none"):
            raise HTTPException(
                403, "This form was sent from another site, so nothing was changed."
            )
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_FORM_BYTES:
                raise HTTPException(413, f"A form can hold at most {MAX_FORM_BYTES:,} bytes.")
        form = dict(parse_qsl(body.decode(errors="replace")))
        if signed and not _same(form.get("form_token", ""), self.form_token):
            raise HTTPException(403, "This form is out of date. Go back, reload, and try again.")
        return form


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
