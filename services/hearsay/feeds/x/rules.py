"""The stream's rules. Ours carry a tag, and no other rule is ever changed."""

import re
from collections.abc import Iterable, Sequence

from hearsay.feeds.x.api import XApi
from hearsay.store.feeds.x_state import Followed
from hearsay_shared.formats.fields import JsonObject, id_of, items, part

TAG = "hearsay"
# A rule may be twice as long, but a gap is searched with the same text.
QUERY_LENGTH = 512
_IN_ENGLISH = "({}) lang:en"


def keyword_rules(keywords: Sequence[str]) -> list[str]:
    """Only English posts, since the model reads no other and each one costs."""
    terms = [each if re.fullmatch(r"[#@$]\w+", each) else _quoted(each) for each in keywords]
    return [_IN_ENGLISH.format(each) for each in any_of(terms, len(_IN_ENGLISH))]


def thread_rule(thread: Followed) -> str:
    """Each edit of a source starts a conversation of its own."""
    return " OR ".join(f"conversation_id:{each}" for each in (thread.thread_id, *thread.edit_ids))


def any_of(terms: Iterable[str], spare: int = 0) -> list[str]:
    """The terms joined by OR, in as few queries as hold them."""
    queries: list[str] = []
    for term in terms:
        if queries and len(joined := f"{queries[-1]} OR {term}") <= QUERY_LENGTH - spare:
            queries[-1] = joined
        else:
            queries.append(term)
    return queries


def _quoted(keyword: str) -> str:
    """X matches words and ignores punctuation, so nothing is lost with these two marks."""
    return '"{}"'.format(" ".join(re.sub(r'["\\]', " ", keyword).split()))


class Rules:
    def __init__(self, api: XApi) -> None:
        self._api = api
        self._borrowed: set[str | None] = set()

    def put(self, wanted: Sequence[str]) -> str:
        """Make these our rules. Give X's objection to any of them, or nothing."""
        existing = self._existing()
        ours = [rule for rule in existing if rule.get("tag") == TAG]
        if stale := [rule.get("id") for rule in ours if rule.get("value") not in wanted]:
            self._api.change_rules({"delete": {"ids": stale}})
        # X allows a text only once, so another's rule with our text serves us too.
        same = [rule for rule in existing if rule.get("value") in wanted]
        self._borrowed = {id_of(rule.get("id")) for rule in same}
        present = [rule.get("value") for rule in same]
        if new := [{"value": value, "tag": TAG} for value in wanted if value not in present]:
            answer = self._api.change_rules({"add": new})
            return self._api.problem_in(answer) if items(answer, "errors") else ""
        return ""

    def brought(self, line: JsonObject) -> bool:
        """Whether a line of the stream is for us. Other rules' posts come on the same stream."""
        matched = items(line, "matching_rules")
        return not matched or any(
            rule.get("tag") == TAG or id_of(rule.get("id")) in self._borrowed for rule in matched
        )

    def _existing(self) -> list[JsonObject]:
        rules = items(answer := self._api.rules(None), "data")
        while page := id_of(part(answer, "meta").get("next_token")):
            rules += items(answer := self._api.rules(page), "data")
        return rules
