"""The console's routes, and the checks that every request passes first."""

from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from hearsay.settings import Settings
from hearsay.store.database import Database, DatabaseDownError
from hearsay.web.console import actions, queue_pages, thread_pages
from hearsay.web.console.access import Access
from hearsay.web.console.rendering import here, render

_MAX_FORM_BYTES = 64_000
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
_PLAINER_CAUSES = {
    **dict.fromkeys(("Not Found", "Method Not Allowed"), "There is no page at this address."),
    "Content Too Large": f"A form can hold at most {_MAX_FORM_BYTES:,} bytes.",
}
_OPEN_TO_ALL = ("/health", "/sign-in")
_OTHER_HOST = (
    "This console does not answer to that host name. To reach it by another name than localhost, "
    "set HEARSAY_PUBLIC_URL and HEARSAY_CONSOLE_TOKEN.\n"
)


def build_app(settings: Settings, database: Database) -> Starlette:
    access = Access(settings)
    app = Starlette(
        routes=[
            Route("/", queue_pages.queue),
            Route("/claims.csv", queue_pages.export),
            Route("/claims/{claim_id:int}", queue_pages.claim),
            Route("/claims/{claim_id:int}/verdict", actions.verdict, methods=["POST"]),
            Route("/claims/{claim_id:int}/mute", actions.mute, methods=["POST"]),
            Route("/threads", queue_pages.queue),
            Route("/threads.csv", queue_pages.export),
            Route("/threads/{thread_id:path}", thread_pages.thread),
            Route("/words/threads/{thread_id:path}", thread_pages.words),
            Route("/erased", thread_pages.erased, methods=["POST"]),
            Route("/detach", actions.detach, methods=["POST"]),
            Route("/label", actions.label, methods=["POST"]),
            Route("/sign-in", actions.sign_in, methods=["GET", "POST"]),
            Route("/health", _health),
            Mount("/static", StaticFiles(packages=[(__package__, "static")])),
        ],
        middleware=[
            Middleware(access.with_sessions),
            Middleware(BaseHTTPMiddleware, dispatch=_guard),
            Middleware(RequestBodyLimitMiddleware, _MAX_FORM_BYTES),
        ],
        exception_handlers=dict.fromkeys((HTTPException, DatabaseDownError, Exception), _error),
    )
    app.state.settings, app.state.database = settings, database
    app.state.access, app.state.words = access, thread_pages.WordEffects(settings)
    return app


async def _guard(request: Request, proceed: RequestResponseEndpoint) -> Response:
    """Refuse unknown hosts, ask strangers to sign in, and add the security headers."""
    access: Access = request.app.state.access
    path = request.scope["path"]
    if not access.allows_host(request):
        response: Response = PlainTextResponse(_OTHER_HOST, 400)
    elif path in _OPEN_TO_ALL or path.startswith("/static/") or access.is_signed_in(request):
        response = await proceed(request)
    else:
        target = here(request) if request.method == "GET" else "/"
        response = render(request, "sign_in.html", 401, next=target, wrong=False)
    response.headers.update(_HEADERS)
    return response


def _health(request: Request) -> Response:
    request.app.state.database.once(lambda _: None)
    return PlainTextResponse("ok\n")


def _error(request: Request, error: Exception) -> Response:
    status, cause = 500, "Hearsay has a fault. The console's log has the details."
    if isinstance(error, DatabaseDownError):
        status, cause = 503, "The database does not answer. Try again in a moment."
    elif isinstance(error, HTTPException):
        status, cause = error.status_code, error.detail
    title, cause = HTTPStatus(status).phrase, _PLAINER_CAUSES.get(cause, cause)
    return render(request, "error.html", status, title=title, cause=cause)
