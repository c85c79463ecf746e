"""What is known of a source beside its legs' values: its language, its kind and its quote."""

from collections.abc import Sequence
from typing import NamedTuple

from hearsay_model.encoder.readings import REFUTATION_MARK, RUMOR_MARK, input_of
from hearsay_model.legs.leg import TextEncoder
from hearsay_model.text.language import language_of
from hearsay_model.text.quotes import choose_quote
from hearsay_shared.datasets.dataset import Kind
from hearsay_shared.scores import Quote, may_alert


class About(NamedTuple):
    """The kind and the quote are None if the encoder was never fine-tuned."""

    language: str
    kind: Kind | None = None
    quote: Quote | None = None

    @property
    def may_alert(self) -> bool:
        return may_alert(self.language, self.kind)


def about_sources(texts: Sequence[str], encoder: TextEncoder) -> list[About]:
    """Call this right after the legs have measured the sources, while the encoder has them."""
    readings = encoder.read(list(map(input_of, texts)))
    found = []
    for text, kind, marks in zip(texts, readings.kinds, readings.marks, strict=True):
        mark = REFUTATION_MARK if kind is Kind.REFUTATION else RUMOR_MARK
        quote = choose_quote(text, marks[:, mark]) if kind else None
        found.append(About(language_of(text), kind, quote))
    return found
