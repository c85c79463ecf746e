"""The pages of one thread: its explanation, and the words of its source that mattered."""

import threading
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from hearsay.display.wording import strongest_first
from hearsay.settings import Settings
from hearsay.store.claims.lists import load_claim_row
from hearsay.store.database import Database
from hearsay.store.posts.labels import load_label
from hearsay.store.posts.posts import stored_among
from hearsay.store.scores.explanations import Explanation, load_explanation
from hearsay.store.scores.history import load_earliest_posts, load_steps
from hearsay.web.console.charts import reply_tree
from hearsay.web.console.rendering import render
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import storable
from hearsay_shared.scores import WordEffect
from hearsay_shared.threads import window_of

if TYPE_CHECKING:
    from hearsay_model.offline import Model

MOST_POSTS = 200


class WordEffects:
    """A cache of words' effects. A miss runs the model, so a page asks for them separately."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._model = cache(self._load_model)
        self._words = lru_cache(200)(lambda version, window: self._model(version).words(window))

    def of(self, explanation: Explanation) -> list[WordEffect]:
        """Return the source's words, or raise HearsayError if the model that scored it is gone."""
        with self._lock:
            return self._words(explanation.model.version, window_of(explanation.posts.values()))

    def _load_model(self, version: str) -> "Model":
        bundle = Bundle.find(version, self._settings.model)
        from hearsay_model.offline import Model  # This loads torch, which is slow.

        return Model(bundle, self._settings.device)


def thread(request: Request) -> Response:
    database: Database = request.app.state.database
    found = _explanation(request)
    score, source, posts = found.score, found.posts[found.thread_id], dict(found.posts)
    if not (at_alert := _at_alert(request)):
        earliest = database.once(load_earliest_posts, found.thread_id, MOST_POSTS)
        posts |= {post.id: post for post in earliest}
    return render(
        request,
        "thread.html",
        thread=found,
        score=score,
        source=source,
        at_alert=at_alert,
        steps=database.once(load_steps, found.thread_id, found.model.version),
        claim=database.once(load_claim_row, found.claim_id),
        label=database.once(load_label, found.thread_id),
        leg_labels={leg.name: leg.label for leg in found.model.legs},
        declared=found.model.features,
        legs=strongest_first(score.legs),
        features=strongest_first(score.features),
        effects={each.post_id: each.effect for each in score.posts},
        replies=reply_tree(source, posts.values()),
    )


def words(request: Request) -> Response:
    found = _explanation(request)
    try:
        effects = request.app.state.words.of(found)
    except HearsayError as error:
        raise HTTPException(409, f"The words cannot be shown: {error}.") from error
    return render(request, "words.html", thread=found, words=effects)


async def erased(request: Request) -> Response:
    """Tell an open page which of the posts that it shows are erased or hidden by now."""
    form = await request.app.state.access.read_form(request)
    try:
        post_ids = set(map(storable, msgspec.json.decode(form.get("posts", ""), type=list[str])))
    except msgspec.DecodeError as error:
        raise HTTPException(400, "The form needs a list of posts.") from error
    stored = await run_in_threadpool(request.app.state.database.once, stored_among, post_ids)
    return JSONResponse(sorted(post_ids - stored))


def _at_alert(request: Request) -> bool:
    return request.query_params.get("at") == "alert"


def _explanation(request: Request) -> Explanation:
    database: Database = request.app.state.database
    try:
        return database.once(load_explanation, request.path_params["thread_id"], _at_alert(request))
    except HearsayError as error:
        cause = str(error)
        raise HTTPException(404, f"{cause[0].upper()}{cause[1:]}.") from error
