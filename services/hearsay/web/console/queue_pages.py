"""The lists of claims and threads, one claim's page, and their export."""

import io
from typing import Annotated
from urllib.parse import urlencode

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from hearsay.display.spreadsheet import write_csv
from hearsay.display.wording import thread_path
from hearsay.store.claims.lists import Filters, load_claim_row, load_filter_choices, load_queue
from hearsay.store.database import Database
from hearsay.store.queries import QueryResult
from hearsay.web.console.rendering import render

PAGE_SIZE = 50
MAX_EXPORT = 100_000
MAX_SEARCH_LENGTH = 300
_LARGEST_ID = 2**63 - 1

Page = Annotated[int, msgspec.Meta(ge=1, le=10**6)]


def queue(request: Request) -> Response:
    database: Database = request.app.state.database
    of_claims = request.scope["path"] == "/"
    filters, page = _read_query(request)
    found = database.once(load_queue, of_claims, filters, PAGE_SIZE + 1, (page - 1) * PAGE_SIZE)
    origins, events = database.once(load_filter_choices)
    return render(
        request,
        "queue.html",
        of_claims=of_claims,
        filters=filters,
        origins=origins,
        events=events,
        everything=urlencode(msgspec.to_builtins(filters) | {"state": "all"}),
        **_paged(found.records, page, urlencode(msgspec.to_builtins(filters))),
    )


def claim(request: Request) -> Response:
    database: Database = request.app.state.database
    claim_id, (_, page) = claim_id_of(request), _read_query(request)
    if (found := database.once(load_claim_row, claim_id)) is None:
        raise HTTPException(404, f"There is no claim {claim_id}. Its posts may have been deleted.")
    filters, offset = Filters(state="all", sort="top"), (page - 1) * PAGE_SIZE
    rows = database.once(load_queue, False, filters, PAGE_SIZE + 1, offset, claim_id).records
    return render(request, "claim.html", claim=found, **_paged(rows, page, ""))


def export(request: Request) -> Response:
    filters, _ = _read_query(request)
    of_claims = request.url.path == "/claims.csv"
    found = request.app.state.database.once(load_queue, of_claims, filters, MAX_EXPORT + 1, 0)
    if len(found.rows) > MAX_EXPORT:
        raise HTTPException(
            413, f"An export holds at most {MAX_EXPORT:,} rows. Narrow the filters."
        )
    # A spreadsheet rounds a long id, but not the one inside a link.
    site = request.app.state.settings.public_url or str(request.base_url).rstrip("/")
    at = found.columns.index("thread_id")
    rows = [(*row, site + thread_path(row[at])) for row in found.rows]
    write_csv(QueryResult([*found.columns, "link"], rows), content := io.StringIO())
    name = "hearsay-claims.csv" if of_claims else "hearsay-threads.csv"
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(content.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")


def claim_id_of(request: Request) -> int:
    return int(min(request.path_params["claim_id"], _LARGEST_ID))


def _paged(rows: list[dict[str, object]], page: int, query: str) -> dict[str, object]:
    return {"rows": rows[:PAGE_SIZE], "page": page, "more": len(rows) > PAGE_SIZE, "query": query}


def _read_query(request: Request) -> tuple[Filters, int]:
    given = {name: value for name, value in request.query_params.items() if value}
    if len(given.get("q", "")) > MAX_SEARCH_LENGTH:
        raise HTTPException(400, f"A search can be at most {MAX_SEARCH_LENGTH} characters long.")
    try:
        page = msgspec.convert(given.get("page", 1), Page, strict=False)
        return msgspec.convert(given, Filters), page
    except msgspec.ValidationError as error:
        raise HTTPException(400, f"The address has a filter that is not valid: {error}") from error
