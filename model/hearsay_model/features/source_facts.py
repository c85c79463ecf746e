"""What is known of a source beside its legs' values: its language, its kind and its quote."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hearsay_model.encoder.readings import REFUTATION_MARK, RUMOR_MARK, Vectors, input_of
from hearsay_model.legs.cues import passing_on
from hearsay_model.legs.leg import TextEncoder
from hearsay_model.text.language import language_of
from hearsay_model.text.quotes import choose_quote
from hearsay_model.text.words import clean
from hearsay_shared.labels import Kind
from hearsay_shared.scores import Quote, may_alert

_CUE_MARK = 0.5


class SourceFacts(NamedTuple):
    """The kind and the quote are None if the encoder was never fine-tuned."""

    language: str
    kind: Kind | None = None
    quote: Quote | None = None

    @property
    def may_alert(self) -> bool:
        return may_alert(self.language, self.kind)


def facts_of_sources(texts: Sequence[str], encoder: TextEncoder) -> list[SourceFacts]:
    """Call this right after the legs have measured the sources, while the encoder has them."""
    readings = encoder.read(list(map(input_of, texts)))
    found = []
    for text, kind, marks in zip(texts, readings.kinds, readings.marks, strict=True):
        quote = choose_quote(text, _marks_for(kind, text, marks)) if kind else None
        found.append(SourceFacts(language_of(text), kind, quote))
    return found


def _marks_for(kind: Kind, text: str, marks: Vectors) -> Vectors:
    """The head spreads an unconfirmed report's marks over its whole claim, and underrates the words
    that pass it on. With this correction a quote is shorter, and taking it out does as much."""
    if kind is not Kind.UNCONFIRMED:
        return marks[:, REFUTATION_MARK if kind is Kind.REFUTATION else RUMOR_MARK]
    own = marks[: (cleaned := clean(text)).count(" ") + 1, RUMOR_MARK]
    is_cue = np.isin(np.arange(len(own)), list(passing_on(cleaned)))
    corrected: Vectors = own - own.mean() / 2 + _CUE_MARK * is_cue
    return corrected
