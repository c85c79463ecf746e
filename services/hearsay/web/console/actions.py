"""What the forms do."""

import re
from collections.abc import Awaitable, Callable

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from hearsay.store.claims.actions import detach_thread, set_muted, set_verdict
from hearsay.store.database import Database
from hearsay.store.posts.labels import set_user_label
from hearsay.web.console.access import COOKIE, Access
from hearsay.web.console.queue_pages import claim_of
from hearsay.web.console.rendering import VERDICTS, render
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Label, Veracity

Form = dict[str, str]
Action = Callable[[Request, Database, Form], object]

_SESSION_SECONDS = 30 * 24 * 3_600


def action(change: Action) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        form = await request.app.state.access.read_form(request)
        try:
            await run_in_threadpool(change, request, request.app.state.database, form)
        except HearsayError as error:
            raise HTTPException(409, f"Nothing was changed: {error}.") from error
        return _back(form)

    return endpoint


@action
def verdict(request: Request, database: Database, form: Form) -> None:
    note = form.get("note", "").strip() or None
    database.once(set_verdict, claim_of(request), _verdict(form), note)


@action
def mute(request: Request, database: Database, form: Form) -> None:
    database.once(set_muted, claim_of(request), form.get("muted") == "yes")


@action
def detach(_request: Request, database: Database, form: Form) -> None:
    database.once(detach_thread, form.get("thread_id", ""))


@action
def label(_request: Request, database: Database, form: Form) -> None:
    """The verdict on a thread that raised no alert, and so has no claim."""
    found = _verdict(form)
    new = Label(False) if found == "not-rumor" else Label(True, Veracity(found)) if found else None
    database.once(set_user_label, form.get("thread_id", ""), new)


async def sign_in(request: Request) -> Response:
    """Take the token from the form, or from the link that `hearsay serve` prints."""
    access: Access = request.app.state.access
    if request.method == "POST":
        form = await access.read_form(request, signed=False)
    else:
        form = dict(request.query_params)
    if not access.takes(form.get("token", "")):
        wrong = "token" in form
        return render(request, "sign_in.html", 401, next=form.get("next", "/"), wrong=wrong)
    response = _back(form)
    secure = access.needs_https(request)
    response.set_cookie(COOKIE, access.session, _SESSION_SECONDS, secure=secure, httponly=True)
    return response


def _verdict(form: Form) -> str | None:
    if (found := form.get("verdict")) not in (*VERDICTS, "none"):
        raise HTTPException(400, "Choose a verdict.")
    return None if found == "none" else found


def _back(form: Form) -> Response:
    """Only ever to one of our own pages."""
    target = form.get("next", "")
    return RedirectResponse(target if re.fullmatch(r"/(?![/\\])[!-~]*", target) else "/", 303)
