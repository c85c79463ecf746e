"""Counts of Penn Treebank part-of-speech tags."""

from collections import Counter

from textblob.en import parser

# The paper's table 1 names the first 15. The other 12 complete the nouns, verbs and question
# words, and add the commonest function words and interjections.
TAGS = {
    "SYM": "symbols and emoji",
    "RB": "adverbs",
    "CD": "numbers",
    "JJ": "adjectives",
    "VBZ": "present-tense verbs like 'says'",
    "MD": "modal verbs like 'may'",
    "PRP": "personal pronouns",
    "NNP": "names",
    "NNS": "plural nouns",
    "WRB": "question words like 'why'",
    "CC": "conjunctions like 'and'",
    "VBG": "verbs in -ing",
    "VB": "base-form verbs",
    "PDT": "words like 'all' in 'all the'",
    "VBD": "past-tense verbs",
    "NN": "singular nouns",
    "NNPS": "plural names",
    "VBN": "past participles like 'taken'",
    "VBP": "present-tense verbs like 'are'",
    "DT": "determiners like 'the'",
    "IN": "prepositions",
    "TO": "uses of 'to'",
    "PRP$": "possessives like 'our'",
    "WP": "question words like 'who'",
    "JJR": "comparatives",
    "JJS": "superlatives",
    "UH": "interjections",
}

_PREDETERMINERS = {"all", "both", "half", "such", "quite"}


def count_tags(tokens: list[str]) -> list[int]:
    """How often each of TAGS occurs, by TextBlob's lexicon tagger."""
    tagged = parser.find_tags([token.lstrip("#") or token for token in tokens])
    counts: Counter[str] = Counter()
    for (token, tag), (_, next_tag) in zip(tagged, [*tagged[1:], ("", "")], strict=False):
        # The lexicon has one tag for each word, and calls whatever it doesn't know a noun.
        if token.lower() in _PREDETERMINERS and next_tag in ("DT", "PRP$"):
            tag = "PDT"
        elif tag.startswith("NN") and not any(map(str.isalnum, token)):
            tag = "SYM"
        counts[tag] += 1
    return [counts[tag] for tag in TAGS]
