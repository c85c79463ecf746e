"""The rendering of pages from templates, in which every value is escaped."""

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from hearsay.display import wording
from hearsay.display.terminal import counted
from hearsay.web.console import charts
from hearsay_shared.claims import Verdict
from hearsay_shared.scores import Feature, FeatureEffect

_VERDICT_NAMES = {each: each.capitalize() for each in Verdict} | {Verdict.NOT_RUMOR: "Not a rumor"}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _feature_values(effect: FeatureEffect, feature: Feature) -> str:
    source, replies = wording.values_of(effect, feature.unit)
    return " · ".join(
        filter(None, [source and f"Source: {source}", replies and f"Replies: {replies}"])
    )


_templates.globals |= {"VERDICTS": _VERDICT_NAMES, "charts": charts, "headline": wording.headline}
_templates.filters |= {
    "counted": counted,
    "feature_values": _feature_values,
    "paired": lambda values: [(each, each) for each in values],
    "percent": "{:.0%}".format,
    "signed": "{:+z.2f}".format,
    "thousands": "{:,}".format,
    "thread_path": wording.thread_path,
    "when": wording.utc_time,
}


def here(request: Request) -> str:
    """Return the page's own path and query, as they were sent."""
    path, query = (request.scope[key].decode("latin-1") for key in ("raw_path", "query_string"))
    return f"{path}?{query}" if query else path


def render(request: Request, name: str, status: int = 200, /, **values: object) -> HTMLResponse:
    form_token = request.app.state.access.form_token
    page = _templates.get_template(name).render(here=here(request), form_token=form_token, **values)
    return HTMLResponse(page, status)
