"""The detection of a post's language."""

import re
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from hearsay_model.text.words import clean
from hearsay_shared.errors import using_temporary_folder
from hearsay_shared.scores import ENGLISH, NO_LANGUAGE

# Short English often ranks just under Nigerian Pidgin.
_READABLE = (ENGLISH, "pcm")
# A few words fit many languages, and a missed alert costs more than a stray one. So English is
# presumed, unless another language is this many times as likely.
_ODDS = 5
_HASHTAG = re.compile(r"#\w+")


def language_of(text: str) -> str:
    """Return an ISO 639 code, or NO_LANGUAGE if no letter lies outside links and mentions."""
    cleaned = clean(text)
    # Hashtags travel between languages, so they only count where there is nothing else.
    for words in (_HASHTAG.sub(" ", cleaned), cleaned):
        if any(map(str.isalpha, words)):
            ranked: dict[str, float] = dict(_identifier().rank(words))
            best = next(iter(ranked))
            readable = sum(ranked[code] for code in _READABLE)
            return best if ranked[best] >= _ODDS * readable else ENGLISH
    return NO_LANGUAGE


@cache
def _identifier() -> LanguageIdentifier:
    with using_temporary_folder():  # py3langid unpacks its model there.
        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
