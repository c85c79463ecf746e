"""The routes, and what every request passes first."""

from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from hearsay.settings import Settings
from hearsay.store.database import Database, DatabaseDownError
from hearsay.web.console import actions, queue_pages, thread_pages
from hearsay.web.console.access import HEADERS, Access
from hearsay.web.console.rendering import here, render

_OPEN_TO_ALL = ("/health", "/sign-in")
_OTHER_HOST = (
    "This console does not answer to that host name. To reach it by another name than localhost, "
    "set HEARSAY_PUBLIC_URL and HEARSAY_CONSOLE_TOKEN.\n"
)


def build_app(settings: Settings, database: Database) -> Starlette:
    app = Starlette(
        routes=[
            Route("/", queue_pages.claims),
            Route("/claims.csv", queue_pages.export),
            Route("/claims/{claim_id:int}", queue_pages.claim),
            Route("/claims/{claim_id:int}/verdict", actions.verdict, methods=["POST"]),
            Route("/claims/{claim_id:int}/mute", actions.mute, methods=["POST"]),
            Route("/threads", queue_pages.threads),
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
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=_guard)],
        exception_handlers=dict.fromkeys((HTTPException, DatabaseDownError, Exception), _error),
    )
    app.state.settings, app.state.database = settings, database
    app.state.access, app.state.words = Access(settings), thread_pages.Words(settings)
    return app


async def _guard(request: Request, proceed: RequestResponseEndpoint) -> Response:
    access: Access = request.app.state.access
    path = request.scope["path"]
    if not access.is_ours(request):
        response: Response = PlainTextResponse(_OTHER_HOST, 400)
    elif path in _OPEN_TO_ALL or path.startswith("/static/") or access.is_signed_in(request):
        response = await proceed(request)
    else:
        target = here(request) if request.method == "GET" else "/"
        response = render(request, "sign_in.html", 401, next=target, wrong=False)
    response.headers.update(HEADERS)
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
    title = HTTPStatus(status).phrase
    cause = "There is no page at this address." if cause == title else cause
    return render(request, "error.html", status, title=title, cause=cause)
