"""The training of the head that marks the words of a source that matter most.

Taking out each word and reading the text again would cost twenty times the reading itself. So that
is done once, on training texts, and a linear head learns to foresee it from each token's vector.
"""

import random
from collections.abc import Sequence

import numpy as np
import torch
from more_itertools import chunked
from scipy.special import logsumexp
from sklearn.linear_model import RidgeCV

from hearsay_model.encoder import readings
from hearsay_model.encoder.readings import KINDS, MARKED_WORDS, REFUTATION_MARK, RUMOR_MARK, SCORE
from hearsay_model.encoder.sentence_model import SentenceModel
from hearsay_model.training.encoder.labeled_texts import LabeledText
from hearsay_model.training.progress import Progress
from hearsay_shared.labels import Kind, class_of

_TEXTS = {RUMOR_MARK: 2_000, REFUTATION_MARK: 600}
_FEWEST_TEXTS = 200
"""With fewer texts, a head that has been fitted before stays as it is."""
_REMOVALS = 8
_LONGEST_RUN = 4
_FEWEST_WORDS = 6
_AT_ONCE = 100
_REFUTATION = class_of(Kind.REFUTATION)


def fit_marks(
    model: SentenceModel, texts: Sequence[LabeledText], is_new: bool, seed: int, progress: Progress
) -> None:
    """Fit the model's head for word marks in place. A head that `is_new` starts from zero."""
    assert model.heads is not None
    rng, head = random.Random(seed), model.heads[1].linear.requires_grad_(False)
    usable = [each for each in texts if _FEWEST_WORDS <= each.text.count(" ") + 1 <= MARKED_WORDS]
    pools = {
        RUMOR_MARK: [each.text for each in usable if each.kind and each.kind.is_rumor],
        REFUTATION_MARK: [each.text for each in usable if each.kind is Kind.REFUTATION],
    }
    chosen = {
        mark: sorted(rng.sample(pool, min(len(pool), _TEXTS[mark])), key=len)
        for mark, pool in pools.items()
        if len(pool) >= (1 if is_new else _FEWEST_TEXTS)
    }
    if is_new:
        head.weight.zero_()
    progress.step("Learning which words matter", sum(map(len, chosen.values())))
    for mark, sample in chosen.items():
        parts = []
        for batch in chunked(sample, _AT_ONCE):
            parts.append(_removals(model, batch, mark, rng))
            progress.advance(len(batch))
        removed, losses = map(np.concatenate, zip(*parts, strict=True))
        ridge = RidgeCV(np.logspace(-1, 4, 11), fit_intercept=False).fit(removed, losses)
        head.weight[mark] = torch.from_numpy(ridge.coef_)
    head.requires_grad_(True)


def _removals(
    model: SentenceModel, texts: Sequence[str], mark: int, rng: random.Random
) -> tuple[readings.Vectors, readings.Vectors]:
    """Take runs of words out of each text, and return their summed vectors and the log-odds lost.

    Both are relative to the text's own average.
    """
    removed, cut = [], []
    tokens = model.model.encode(list(texts), output_value="token_embeddings")
    for text, vectors in zip(texts, tokens, strict=True):
        words, centered = text.split(" "), (vectors - vectors.mean(0)).float().cpu().numpy()
        owners = np.array(readings.words_of_tokens(text, model.tokenizer.encode(text)))
        for _ in range(_REMOVALS):
            size = rng.randint(1, _LONGEST_RUN)
            start = rng.randrange(len(words) - size + 1)
            removed.append(centered[(start <= owners) & (owners < start + size)].sum(0))
            cut.append(" ".join(words[:start] + words[start + size :]))
    logits = model.read(cut).logits
    kinds, odds = logits[:, KINDS], logits[:, SCORE]
    if mark == REFUTATION_MARK:
        odds = kinds[:, _REFUTATION] - logsumexp(np.delete(kinds, _REFUTATION, 1), 1)
    left = odds.reshape(len(texts), _REMOVALS)
    sums = np.reshape(removed, (len(texts), _REMOVALS, -1))
    sums = sums - sums.mean(1, keepdims=True)
    return np.concatenate(sums), (left.mean(1, keepdims=True) - left).ravel()
