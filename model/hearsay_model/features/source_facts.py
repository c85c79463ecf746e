"""The facts about a source that no leg measures: its language, its kind and its quote."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hearsay_model.encoder.readings import REFUTATION_MARK, RUMOR_MARK, Vectors, input_of
from hearsay_model.legs.cues import find_passing_on
from hearsay_model.legs.leg import TextEncoder
from hearsay_model.text.language import language_of
from hearsay_model.text.words import clean
from hearsay_shared.labels import Kind
from hearsay_shared.scores import Quote, may_alert

_CUE_MARK = 0.5
_MOST_WORDS = 5
_WORD = re.compile(r"\S+")
_WITHOUT_PUNCTUATION = re.compile(r"[\w#$\u00a3\u20ac](?:.*[\w%?])?", re.DOTALL)
_ENDS_CLAUSE = re.compile(r"[.,;!?\u2026][\"'\u201d\u2019)]*\Z")
_LOOSE_END = re.compile(r"(?i)an?|the|and|or|but|that|of|to|in|on|at|by|for|from|with|as|\W+")


class SourceFacts(NamedTuple):
    """A source's language, kind and quote. The last two need a fine-tuned encoder."""

    language: str
    kind: Kind | None = None
    quote: Quote | None = None

    @property
    def may_alert(self) -> bool:
        return may_alert(self.language, self.kind)


def facts_of_sources(texts: Sequence[str], encoder: TextEncoder) -> list[SourceFacts]:
    """Return each source's facts. Call this right after the legs, to reuse the encoder's batch."""
    readings = encoder.read(list(map(input_of, texts)))
    found = []
    for text, kind, marks in zip(texts, readings.kinds, readings.marks, strict=True):
        quote = choose_quote(text, _marks_for(kind, text, marks)) if kind else None
        found.append(SourceFacts(language_of(text), kind, quote))
    return found


def _marks_for(kind: Kind, text: str, marks: Vectors) -> Vectors:
    """Return how much each word adds toward the source's kind.

    The head spreads an unconfirmed report's marks over its whole claim, and underrates the words
    that pass it on. Correcting that gives a shorter quote that moves the score as much.
    """
    if kind is not Kind.UNCONFIRMED:
        return marks[:, REFUTATION_MARK if kind is Kind.REFUTATION else RUMOR_MARK]
    own = marks[: (cleaned := clean(text)).count(" ") + 1, RUMOR_MARK]
    is_cue = np.isin(np.arange(len(own)), list(find_passing_on(cleaned)))
    corrected: Vectors = own - own.mean() / 2 + _CUE_MARK * is_cue
    return corrected


def choose_quote(text: str, marks: Vectors) -> Quote | None:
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
