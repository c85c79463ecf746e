"""A network's raw outputs for many windows, without the explanations."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from more_itertools import chunked, split_into
from numpy.typing import NDArray
from scipy.special import expit

from hearsay_model.matrix import Features
from hearsay_model.network.batch import Batch
from hearsay_model.network.unified import Output, UnifiedNetwork
from hearsay_model.training.corpus import Corpus, Example

_BATCH_SIZE = 256

RUMOR, VERACITY = 0, slice(1, None)
"""The columns of what `logits_of` returns."""


def outputs(network: UnifiedNetwork, windows: Iterable[Features]) -> Iterator[Output]:
    """Yield one output for each batch of the windows, in order."""
    for chosen in chunked(windows, _BATCH_SIZE):
        batch = Batch.of(chosen, network.identity.device)
        with torch.no_grad():
            output = network(network.scale(batch), batch)
        yield output


def logits_of(network: UnifiedNetwork, windows: Iterable[Features]) -> NDArray[np.float64]:
    """Return a row for each window: the log-odds of a rumor, then each veracity's logit."""
    parts = [torch.column_stack([each.rumor, each.veracity]) for each in outputs(network, windows)]
    return torch.cat(parts).double().cpu().numpy()


def score_histories(
    network: UnifiedNetwork, corpus: Corpus, examples: Sequence[Example]
) -> list[list[float]]:
    """Return each example's probability of being a rumor at each step of its growth."""
    steps = (corpus.features(each, step) for each in examples for step in range(len(each.windows)))
    scores = expit(logits_of(network, steps)[:, RUMOR]).tolist()
    return list(split_into(scores, [len(each.windows) for each in examples]))
