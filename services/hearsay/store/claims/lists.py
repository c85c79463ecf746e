"""The queries behind the console's lists of claims and threads."""

import re
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, text

from hearsay.store.queries import QueryResult
from hearsay_shared.posts import storable

_MATCHES = """
    (:origin = '' OR origin = :origin) AND (:event = '' OR event = :event)
    AND (:q = '' OR thread_id IN (
        SELECT thread_id FROM posts WHERE post_id = thread_id
        AND (thread_id = :q OR concat(text, ' @', author) ILIKE ALL (CAST(:patterns AS text[])))
    ))
"""
_CLAIMS = f"""
    SELECT c.claim_id, c.threads, c.standing, c.reach, s.p_rumor, s.origin, s.event,
           c.last_raised_at, c.verdict, c.note, c.muted, c.thread_id, c.text
    FROM (
        SELECT claim_id, max(alert_id) AS latest, count(*) AS top
        FROM alerts JOIN claim_states USING (claim_id) JOIN threads USING (thread_id)
        WHERE status <> 'deleted' AND {_MATCHES} AND {{state}}
        GROUP BY 1 ORDER BY {{sort}} DESC, 1 DESC LIMIT :limit OFFSET :offset
    ) page,
    LATERAL (SELECT * FROM claims WHERE claim_id = page.claim_id LIMIT 1) c,
    LATERAL (SELECT * FROM thread_scores WHERE thread_id = c.thread_id LIMIT 1) s
    ORDER BY page.{{sort}} DESC, c.claim_id DESC
"""
_THREADS = f"""
    SELECT s.thread_id, s.p_rumor, s.post_count, s.reach, s.origin, s.event, s.language,
           s.posted_at, a.status, a.claim_id, a.inherited, c.verdict, c.muted, p.author, p.text
    FROM (
        SELECT thread_id, coalesce(raised_at, arrived_at) AS latest, p_rumor AS top
        FROM thread_scores LEFT JOIN alerts USING (thread_id)
        LEFT JOIN claim_states USING (claim_id)
        WHERE {_MATCHES} AND {{state}} AND (:claim = 0 OR claim_id = :claim)
        ORDER BY {{sort}} DESC, p_rumor DESC, 1 LIMIT :limit OFFSET :offset
    ) page
    CROSS JOIN LATERAL (SELECT * FROM thread_scores WHERE thread_id = page.thread_id LIMIT 1) s
    CROSS JOIN LATERAL (
        SELECT * FROM posts WHERE (thread_id, post_id) = (page.thread_id, page.thread_id) LIMIT 1
    ) p
    LEFT JOIN alerts a ON a.thread_id = page.thread_id LEFT JOIN claim_states c USING (claim_id)
    ORDER BY page.{{sort}} DESC, page.top DESC, 1
"""
_STATES = {
    "open": "status = 'raised' AND verdict IS NULL AND muted IS NOT TRUE",
    "judged": "verdict IS NOT NULL",
    "muted": "muted",
    "all": "true",
}
_CHOICES = text("SELECT DISTINCT origin, event FROM threads WHERE revision > 0")
_CLAIM = text("SELECT * FROM claims WHERE claim_id = :id")


class Filters(Struct, frozen=True, omit_defaults=True):
    """A person's choice of what a list shows, and in which order."""

    q: str = ""
    """A thread's id, or words that must all occur in the source or in its author's handle."""
    origin: str = ""
    event: str = ""
    state: Literal["open", "judged", "muted", "all"] = "open"
    sort: Literal["latest", "top"] = "latest"


def load_queue(
    connection: Connection,
    of_claims: bool,
    filters: Filters,
    limit: int,
    offset: int,
    claim: int = 0,
) -> QueryResult:
    """Return one page of claims, or of threads. A `claim` other than 0 keeps only its threads."""
    template = _CLAIMS if of_claims else _THREADS
    query = template.format(state=_STATES[filters.state], sort=filters.sort)
    words = storable(filters.q).strip()
    values = {
        "q": words,
        "patterns": ["%{}%".format(re.sub(r"[%_\\]", r"\\\g<0>", word)) for word in words.split()],
        "origin": storable(filters.origin),
        "event": storable(filters.event),
        "claim": claim,
        "limit": limit,
        "offset": offset,
    }
    return QueryResult.of(connection.execute(text(query), values))


def load_filter_choices(connection: Connection) -> tuple[list[str], list[str]]:
    """Return the origins and the events by which a list can be filtered."""
    rows = connection.execute(_CHOICES).all()
    return sorted({row.origin for row in rows}), sorted({row.event for row in rows if row.event})


def load_claim_row(connection: Connection, claim_id: int | None) -> dict[str, object] | None:
    return next(iter(QueryResult.of(connection.execute(_CLAIM, {"id": claim_id})).records), None)
