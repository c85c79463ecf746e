"""The endpoints that the console's forms post to."""

import re
from collections.abc import Awaitable, Callable

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from hearsay.store.claims.actions import detach_thread, set_muted, set_verdict
from hearsay.store.database import Database
from hearsay.store.posts.labels import set_user_label
from hearsay.web.console.access import Access
from hearsay.web.console.queue_pages import claim_id_of
from hearsay.web.console.rendering import render
from hearsay_shared.claims import Verdict
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Label, Veracity

Form = dict[str, str]
Action = Callable[[Request, Database, Form], object]


def action(change: Action) -> Callable[[Request], Awaitable[Response]]:
    """Make an endpoint that checks the form, applies `change` and returns to the form's page."""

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
    database.once(set_verdict, claim_id_of(request), _verdict(form), note)


@action
def mute(request: Request, database: Database, form: Form) -> None:
    database.once(set_muted, claim_id_of(request), form.get("muted") == "yes")


@action
def detach(_request: Request, database: Database, form: Form) -> None:
    database.once(detach_thread, form.get("thread_id", ""))


@action
def label(_request: Request, database: Database, form: Form) -> None:
    """Record a verdict on a thread that raised no alert, and so has no claim."""
    new = None
    if found := _verdict(form):
        new = Label(False) if found is Verdict.NOT_RUMOR else Label(True, Veracity(found))
    database.once(set_user_label, form.get("thread_id", ""), new)


async def sign_in(request: Request) -> Response:
    """Take the token from the form, or from the link that `hearsay serve` prints."""
    access: Access = request.app.state.access
    if request.method == "POST":
        form = await access.read_form(request, signed=False)
    else:
        form = dict(request.query_params)
    if access.sign_in(request, form.get("token", "")):
        return _back(form)
    return render(request, "sign_in.html", 401, next=form.get("next", "/"), wrong="token" in form)


def _verdict(form: Form) -> Verdict | None:
    if (found := form.get("verdict", "")) not in (*Verdict, "none"):
        raise HTTPException(400, "Choose a verdict.")
    return None if found == "none" else Verdict(found)


def _back(form: Form) -> Response:
    """Redirect to the page that the form names, but never to another site."""
    target = form.get("next", "")
    return RedirectResponse(target if re.fullmatch(r"/(?![/\\])[!-~]*", target) else "/", 303)
