"""Fits the head that marks the telling words of a source.

Taking out each word and reading the text again would cost twenty times the reading itself. So that
is done once, on training texts, and a linear head learns to foresee it from each token's vector.
"""

import random
from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import logsumexp
from sklearn.linear_model import RidgeCV

from hearsay_model.encoder.readings import (
    KINDS,
    MARKED_WORDS,
    REFUTATION_MARK,
    RUMOR_MARK,
    SCORE,
    Vectors,
    words_of_tokens,
)
from hearsay_model.encoder.sentence_model import SentenceModel
from hearsay_model.training.encoder.labeled_texts import LabeledText
from hearsay_model.training.progress import Progress
from hearsay_shared.labels import Kind

_TEXTS = {RUMOR_MARK: 2_000, REFUTATION_MARK: 600}
_FEWEST_TEXTS = 200
"""With fewer, a head that has been fitted before stays as it is."""
_TRIALS = 8
_LONGEST_RUN = 4
_FEWEST_WORDS = 6
_AT_ONCE = 100
_REFUTATION = list(Kind).index(Kind.REFUTATION)


def fit_marks(
    model: SentenceModel,
    lessons: Sequence[LabeledText],
    is_new: bool,
    seed: int,
    progress: Progress,
) -> None:
    assert model.heads is not None
    chance, head = random.Random(seed), model.heads[1].linear.requires_grad_(False)
    usable = [each for each in lessons if _FEWEST_WORDS <= each.text.count(" ") + 1 <= MARKED_WORDS]
    pools = {
        RUMOR_MARK: [each.text for each in usable if each.kind and each.kind.is_rumor],
        REFUTATION_MARK: [each.text for each in usable if each.kind is Kind.REFUTATION],
    }
    chosen = {
        mark: chance.sample(texts, min(len(texts), _TEXTS[mark]))
        for mark, texts in pools.items()
        if len(texts) >= (1 if is_new else _FEWEST_TEXTS)
    }
    if is_new:
        head.weight.zero_()
    progress.step("Learning which words matter", sum(map(len, chosen.values())))
    for mark, texts in chosen.items():
        parts = []
        texts.sort(key=len)
        for start in range(0, len(texts), _AT_ONCE):
            parts.append(_trials(model, batch := texts[start : start + _AT_ONCE], mark, chance))
            progress.advance(len(batch))
        removed, losses = map(np.concatenate, zip(*parts, strict=True))
        ridge = RidgeCV(np.logspace(-1, 4, 11), fit_intercept=False).fit(removed, losses)
        head.weight[mark] = torch.from_numpy(ridge.coef_)
    head.requires_grad_(True)


def _trials(
    model: SentenceModel, texts: Sequence[str], mark: int, chance: random.Random
) -> tuple[Vectors, Vectors]:
    """Take runs of words out of each text. Return their tokens' summed vectors, and the log-odds
    that the text lost, both against the text's own average."""
    removed, cut = [], []
    tokens = model.model.encode(list(texts), output_value="token_embeddings")
    for text, vectors in zip(texts, tokens, strict=True):
        words, centered = text.split(" "), (vectors - vectors.mean(0)).float().cpu().numpy()
        owners = np.array(words_of_tokens(text, model.tokenizer.encode(text)))
        for _ in range(_TRIALS):
            size = chance.randint(1, _LONGEST_RUN)
            start = chance.randrange(len(words) - size + 1)
            removed.append(centered[(start <= owners) & (owners < start + size)].sum(0))
            cut.append(" ".join(words[:start] + words[start + size :]))
    logits = model.read(cut).logits
    kinds = logits[:, KINDS]
    odds = logits[:, SCORE]
    if mark == REFUTATION_MARK:
        odds = kinds[:, _REFUTATION] - logsumexp(np.delete(kinds, _REFUTATION, 1), 1)
    left, sums = odds.reshape(len(texts), _TRIALS), np.reshape(removed, (len(texts), _TRIALS, -1))
    sums = sums - sums.mean(1, keepdims=True)
    return np.concatenate(sums), (left.mean(1, keepdims=True) - left).ravel()
