"""The fetching of one conversation from X, within the daily cap."""

import logging
from contextlib import closing

from hearsay.feeds.x.api import XApi, describe_failure
from hearsay.feeds.x.rules import reply_rules
from hearsay.feeds.x.usage import UsageMeter
from hearsay.runtime.http_client import RequestError
from hearsay.settings import Settings
from hearsay.store.database import Database
from hearsay_shared.errors import HearsayError
from hearsay_shared.formats.fields import JsonObject, Parsed, id_of, items, part
from hearsay_shared.formats.x.v2 import read_v2, references_of
from hearsay_shared.posts import Post

log = logging.getLogger(__name__)


def fetch_conversation(
    settings: Settings, database: Database, tweet_id: str, most: int
) -> tuple[str, list[Parsed]]:
    """Return the id of the tweet's thread, and its source with about `most` recent replies."""
    meter = UsageMeter(database, settings.x_daily_cap)
    with closing(XApi(settings)) as api:
        if not meter.left():
            raise HearsayError(f"today's {meter.cap:,} posts (HEARSAY_X_DAILY_CAP) are spent")
        try:
            parsed = _fetch_source(api, meter, tweet_id)
        except RequestError as error:
            raise HearsayError(describe_failure(error)) from None
        if not isinstance(source := parsed[-1], Post):
            raise HearsayError("X gave a post that cannot be read")
        query = reply_rules(source.id, source.edit_ids)[0]
        replies: list[JsonObject] = []
        try:
            for page in api.search(query, lambda: min(most - len(replies), meter.left())):
                meter.count(page)
                parsed += read_v2(page, "check")
                replies.extend(items(page, "data"))
        except RequestError as error:
            log.warning("Going on without further replies: %s", describe_failure(error))
    return source.id, parsed


def _fetch_source(api: XApi, meter: UsageMeter, tweet_id: str) -> list[Parsed]:
    """Follow a retweet to its original and a reply to its source. Return all, the source last."""
    parsed: list[Parsed] = []
    for _ in range(3):
        meter.count(answer := api.tweet(tweet_id))
        if not (tweet := part(answer, "data")):
            raise HearsayError(f"X does not give post {tweet_id}: {api.problem_in(answer)}")
        parsed += (read := read_v2(answer, "check"))
        retweeted = part(references_of(tweet), "retweeted")
        above = id_of(retweeted.get("id") or tweet.get("conversation_id"))
        if above is None or above == tweet_id or not above.isdecimal():
            return [*parsed, read[0]]
        tweet_id = above
    raise HearsayError(f"X names no source for post {tweet_id}")
