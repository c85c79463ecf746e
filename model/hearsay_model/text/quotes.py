"""Chooses the few words of a source that its reasons quote."""

import math
import re

from hearsay_model.matrix import Floats
from hearsay_model.text.words import clean
from hearsay_shared.scores import Quote

_MOST_WORDS = 5
_WORD = re.compile(r"\S+")
_WITHOUT_PUNCTUATION = re.compile(r"[\w#$\u00a3\u20ac](?:.*[\w%?])?", re.DOTALL)
_ENDS_CLAUSE = re.compile(r"[.,;!?\u2026][\"'\u201d\u2019)]*\Z")
_LOOSE_END = re.compile(r"(?i)an?|the|and|or|but|that|of|to|in|on|at|by|for|from|with|as|\W+")


def choose_quote(text: str, marks: Floats) -> Quote | None:
    """Return the run of words that adds the most for its length, if any adds something.

    `marks` has a value for each word of the cleaned text. A quote stays within a clause, spans no
    link or mention, and neither starts nor ends with a word like "the".
    """
    values = iter(marks.tolist())
    run: list[tuple[re.Match[str], float]] = []
    best, found = 0.0, None
    for last in _WORD.finditer(text):
        pieces = clean(last[0]).split()
        mark = sum(next(values, 0.0) for _ in pieces)
        if len(pieces) != 1 or len(pieces[0]) != len(last[0]):
            run = []
            continue
        run, total = [*run[1 - _MOST_WORDS :], (last, mark)], 0.0
        for count, (first, value) in enumerate(reversed(run), 1):
            total += value
            # One word alone says little, so it must add as much as two.
            if (merit := total / math.sqrt(max(count, 2))) > best and not (
                _LOOSE_END.fullmatch(first[0]) or _LOOSE_END.fullmatch(last[0])
            ):
                best, found = merit, (first.start(), last.end())
        if _ENDS_CLAUSE.search(last[0]):
            run = []
    words = _WITHOUT_PUNCTUATION.search(text, *found) if found else None
    return Quote.of(text, *words.span()) if words else None
