"""Fetch one conversation, within the daily cap."""

import logging
from contextlib import closing

from hearsay.feeds.x.api import XApi, XError
from hearsay.feeds.x.rules import any_of
from hearsay.feeds.x.usage import UsageMeter
from hearsay.settings import Settings
from hearsay.store.database import Database
from hearsay_shared.errors import HearsayError
from hearsay_shared.formats.fields import JsonObject, Parsed, id_of, items, part
from hearsay_shared.formats.x.v2 import read_v2, references_of
from hearsay_shared.posts import Post

log = logging.getLogger(__name__)


def fetch_conversation(
    settings: Settings, database: Database, tweet_id: str, most_replies: int
) -> tuple[str, list[Parsed]]:
    """The id of the tweet's thread, and its source with the latest replies of the last 7 days."""
    meter = UsageMeter(database, settings.x_daily_cap)
    with closing(XApi(settings)) as api:
        if meter.spent >= meter.cap:
            raise HearsayError(f"today's {meter.cap:,} posts (HEARSAY_X_DAILY_CAP) are spent")
        try:
            found = _fetch_source(api, meter, tweet_id)
        except XError as error:
            raise HearsayError(error.explained) from None
        if not isinstance(source := found[-1], Post):
            raise HearsayError("X gave a post that cannot be read")
        queries = any_of(f"conversation_id:{each}" for each in (source.id, *source.edit_ids))
        page, left = None, most_replies
        try:
            while (size := min(left, meter.cap - meter.spent)) > 0:
                meter.count(answer := api.search(queries[0], size, page))
                found += read_v2(answer, "check")
                left -= len(items(answer, "data"))
                if not (page := id_of(part(answer, "meta").get("next_token"))):
                    break
        except XError as error:
            log.warning("Going on without further replies: %s", error.explained)
    return source.id, found


def _fetch_source(api: XApi, meter: UsageMeter, tweet_id: str) -> list[Parsed]:
    """Go from a retweet to its original, and from a reply to the source, which comes last."""
    found: list[Parsed] = []
    for _ in range(3):
        meter.count(answer := api.tweet(tweet_id))
        if not (tweet := part(answer, "data")):
            raise HearsayError(f"X does not give post {tweet_id}: {api.problem_in(answer)}")
        found += (read := read_v2(answer, "check"))
        if (above := _above(tweet)) in (None, tweet_id) or not str(above).isdecimal():
            return [*found, read[0]]
        tweet_id = str(above)
    raise HearsayError(f"X names no source for post {tweet_id}")


def _above(tweet: JsonObject) -> str | None:
    retweeted = part(references_of(tweet), "retweeted")
    return id_of(retweeted.get("id") or tweet.get("conversation_id"))
