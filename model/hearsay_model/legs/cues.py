"""The leg for how a post passes on a claim: hedges, hearsay and the like. No cue names a topic."""

import re
from collections.abc import Sequence

from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Matrix
from hearsay_model.text.words import clean
from hearsay_shared.posts import Post
from hearsay_shared.scores import Feature, Tokens, Unit

_WORDS = {
    Feature("hedge", "hedges, like 'reportedly' or 'may have'", Unit.FLAG): """
        reportedly allegedly alleged apparently supposedly purported(ly)? unconfirmed unverified
        possibl[ey] potentially presumed suspected feared believed (thought|said)_to
        appears?_(to|that) seems?_(to|that) (may|might|could)_(have|be) if_true
    """,
    Feature("hearsay", "hearsay, like 'sources' or 'word is'", Unit.FLAG): """
        rumou?r(s|ed)? speculation speculat(e|ing) sources? insiders? leak(s|ed)? hearing
        (i|just|we)_heard word_(is|on|from|going) (been|was|i'm|am|are)_told going_around
        circulating (eye)?witness(es)? claim(s|ed|ing)?
    """,
    Feature("report", "cites reports", Unit.FLAG): "reports? reported reporting according_to media",
    Feature("attribution", "quotes what someone said", Unit.FLAG): "says? said saying tells? told",
    Feature("urgency", "news flash, like 'breaking'", Unit.FLAG): """
        breaking(news)? developing urgent just_in updated? alert latest exclusive more_(soon|to)
    """,
    Feature("confirmation", "mentions confirmation or officials", Unit.FLAG): """
        confirm(s|ed|ation)? official(s|ly)? statement announc(es?|ed|ement) spokes(wo)?man
    """,
    Feature("denial", "denies, like 'fake' or 'not true'", Unit.FLAG): """
        fake false hoax untrue debunk(s|ed)? den(y|ies|ied|ial) (not|isn't)_true lies? lying
        misinformation no_evidence bullshit bs
    """,
    Feature("estimate", "estimates, like 'at least'", Unit.FLAG): """
        at_least up_to as_many_as several multiple (about|around|over|nearly|than)_\\d+
    """,
    Feature("first_person", "speaks of 'I' or 'we'", Unit.FLAG): "i me my we us our",
    Feature("second_person", "speaks to 'you'", Unit.FLAG): "you your u ur y'all",
    Feature("feeling", "sympathy, thanks or outrage", Unit.FLAG): """
        thoughts pray(s|ers?|ing)? condolences rip hearts? love hope thanks? sad sorry proud happy
        solidarity tributes? respect disgusting horrible awful terrible beautiful amazing shame
    """,
    Feature("opinion", "argues, like 'should' or 'never'", Unit.FLAG): """
        should(n't)? must never always why how because think let's don't
    """,
}
_SIGNS = {
    Feature("question", "asks a question", Unit.FLAG): r"\?",
    Feature("exclamation", "exclaims", Unit.FLAG): "!",
    Feature("quotation", "has quotation marks", Unit.FLAG): '["\u201c]',
    Feature("headline", "headline's colon or dash", Unit.FLAG): r"\w: | [-\u2013\u2014] ",
    Feature("capitals", "opens with a word in capitals", Unit.FLAG): r"^#?[A-Z]{4}",
    Feature("figures", "gives a figure", Unit.FLAG): r"\b\d",
}
_LINK = re.compile(r"https?://", re.IGNORECASE)

FEATURES = (*_WORDS, *_SIGNS, Feature("link", "has a link or a picture", Unit.FLAG))
_SIGN_PATTERNS = [re.compile(sign) for sign in _SIGNS.values()]
# In the lists above, "_" stands for a space.
_WORD_PATTERNS = [
    re.compile(rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b") for words in _WORDS.values()
]


def find_passing_on(cleaned: str) -> set[int]:
    """Return the numbers of the words that hedge a claim, or that say where it comes from."""
    lower = cleaned.lower()
    return {
        lower.count(" ", 0, match.start()) + offset
        for feature, pattern in zip(_WORDS, _WORD_PATTERNS, strict=True)
        if feature.name in ("hedge", "hearsay", "report", "attribution")
        for match in pattern.finditer(lower)
        for offset in range(match[0].count(" ") + 1)
    }


def _row(text: str) -> list[bool]:
    cleaned = clean(text)
    lower = cleaned.lower()
    words = [bool(pattern.search(lower)) for pattern in _WORD_PATTERNS]
    signs = [bool(pattern.search(cleaned)) for pattern in _SIGN_PATTERNS]
    return [*words, *signs, bool(_LINK.search(text))]


def measure(posts: Sequence[Post], _models: TextModels) -> Matrix:
    return Matrix.of([_row(post.text) for post in posts])


LEG = Leg("cues", "how they pass on a claim", Tokens.FEATURES, measure, FEATURES)
