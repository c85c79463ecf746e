"""The rules that choose the posts of X's stream."""

import re
from collections.abc import Iterable, Sequence

from more_itertools import constrained_batches

from hearsay.feeds.x.api import XApi
from hearsay_shared.formats.fields import JsonObject, id_of, items

TAG = "hearsay"
QUERY_LENGTH = 512
"""The limit of a search. A rule may be twice as long, but its gaps are searched with its text."""
_IN_ENGLISH = "({}) lang:en"
_OR = " OR "


def keyword_rules(keywords: Sequence[str]) -> list[str]:
    """Return rules for English posts only, since the model reads no other and each post costs."""
    terms = [each if re.fullmatch(r"[#@$]\w+", each) else _quoted(each) for each in keywords]
    return [_IN_ENGLISH.format(each) for each in any_of(terms, len(_IN_ENGLISH))]


def reply_rules(thread_id: str, edit_ids: Iterable[str]) -> list[str]:
    """Return rules for a thread's replies. Each edit of a source starts another conversation."""
    return any_of(f"conversation_id:{each}" for each in (thread_id, *edit_ids))


def any_of(terms: Iterable[str], spare: int = 0) -> list[str]:
    """Join the terms by OR into as few queries as hold them, with `spare` characters left over."""
    room = QUERY_LENGTH - spare + len(_OR)
    groups = constrained_batches(terms, room, get_len=lambda term: len(term + _OR), strict=False)
    return [_OR.join(group) for group in groups]


def _quoted(keyword: str) -> str:
    """Quote the keyword. Its own quotes and backslashes can go, since X ignores punctuation."""
    return '"{}"'.format(" ".join(re.sub(r'["\\]', " ", keyword).split()))


class StreamRules:
    """Hearsay's rules on the stream. They carry a tag, and no other rule is ever changed."""

    def __init__(self, api: XApi) -> None:
        self._api = api
        self._borrowed_ids: set[str | None] = set()

    def replace(self, wanted: Sequence[str]) -> str:
        """Make these our rules. Return X's objection to any of them, or an empty text."""
        existing = self._api.rules()
        ours = [rule for rule in existing if rule.get("tag") == TAG]
        if stale := [rule.get("id") for rule in ours if rule.get("value") not in wanted]:
            self._api.change_rules({"delete": {"ids": stale}})
        # X allows a text only once, so another's rule with our text serves us too.
        same = [rule for rule in existing if rule.get("value") in wanted]
        self._borrowed_ids = {id_of(rule.get("id")) for rule in same}
        present = [rule.get("value") for rule in same]
        if new := [{"value": value, "tag": TAG} for value in wanted if value not in present]:
            answer = self._api.change_rules({"add": new})
            return self._api.problem_in(answer) if items(answer, "errors") else ""
        return ""

    def matched(self, line: JsonObject) -> bool:
        """Say whether a line is for us. The posts of others' rules come on the same stream."""
        rules = items(line, "matching_rules")
        return not rules or any(
            rule.get("tag") == TAG or id_of(rule.get("id")) in self._borrowed_ids for rule in rules
        )
