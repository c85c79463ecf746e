"""Counts of Penn Treebank part-of-speech tags."""

import numpy as np
from numpy.typing import NDArray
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

_NUMBERS = {tag: number for number, tag in enumerate(TAGS)}
_OTHER = len(TAGS)
_PREDETERMINERS = {"all", "both", "half", "such", "quite"}
# Added to the number of such a word's usual tag, since the lexicon has one tag for each word.
_CAN_PREDETERMINE = _OTHER + 1


def tag_of(token: str, opens: bool) -> int:
    """By TextBlob's lexicon tagger, whose only context is whether the token opens its text."""
    _, tag = parser.find_tags([token] if opens else [",", token])[-1]
    if tag.startswith("NN") and not any(map(str.isalnum, token)):  # Its tag for the unknown.
        tag = "SYM"
    return _NUMBERS.get(tag, _OTHER) + _CAN_PREDETERMINE * (token.lower() in _PREDETERMINERS)


def count_tags(numbers: NDArray[np.intp], owners: NDArray[np.intp], texts: int) -> NDArray[np.intp]:
    """[text, tag], from each token's `tag_of` and its text."""
    can_predetermine, tags = np.divmod(numbers, _CAN_PREDETERMINE)
    determines = np.isin(tags[1:], [_NUMBERS["DT"], _NUMBERS["PRP$"]]) & (owners[1:] == owners[:-1])
    tags[:-1][determines & (can_predetermine[:-1] > 0)] = _NUMBERS["PDT"]
    counts = np.zeros((texts, _OTHER + 1), np.intp)
    np.add.at(counts, (owners, tags), 1)
    return counts[:, :_OTHER]
