"""The division of the labeled data between the encoder and the network.

The network is calibrated on its own threads, so the encoder must never have learned those.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from more_itertools import partition

from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.training.corpus import Example
from hearsay_model.training.encoder.labeled_texts import LabeledText
from hearsay_model.training.invented import read_invented
from hearsay_model.training.plan import TrainingInput
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.errors import HearsayError

FEWEST_OF_A_CLASS = 10
FEWEST_WITHOUT_INVENTED = 25
FEWEST_ENCODER_TEXTS = 200
_MOST_RESERVED = 3_000
_MOST_BACKGROUND = 8_000


@dataclass(frozen=True)
class DataSplit:
    """The labeled data, divided by what learns from it."""

    encoder_texts: list[LabeledText]
    """The texts that fine-tune the encoder. There are none if too few are new."""
    threads: list[Conversation]
    """The threads from which the network learns its labels."""
    background: list[Conversation]
    """Real sources that the encoder knows. They keep the network right on other topics."""
    invented: list[Conversation]


def split_data(
    data: TrainingInput, encoder: EncoderWeights, with_invented: bool, held_out: Sequence[str]
) -> DataSplit:
    """Divide the data outside the held-out events. Raise HearsayError if there is too little."""
    learned, invented = encoder.learned(), read_invented() if with_invented else []
    usable = (each for each in data.threads if each.event not in held_out)
    new, known = map(list, partition(lambda t: LabeledText.of_source(t).is_in(learned), usable))
    threads, with_kind = map(list, partition(lambda each: each.label and each.label.kind, new))
    replies = [LabeledText.of_reply(each) for each in data.replies if each.event not in held_out]
    replies = [each for each in replies if not each.is_in(learned)]

    # Texts with a kind go to the encoder, but some are reserved if the network would lack threads.
    reserved = min(len(with_kind) // 5, _MOST_RESERVED) if shortage(threads, with_invented) else 0
    with_kind = _shuffled(with_kind)
    for_encoder, for_network = with_kind[reserved:], threads + with_kind[:reserved]
    enough = len(for_encoder) + len(replies) * bool(encoder.file) >= FEWEST_ENCODER_TEXTS
    if enough and not shortage(for_network, with_invented):
        texts = list(map(LabeledText.of_source, for_encoder)) + replies
        # Invented posts go along, so that the encoder keeps what it knows of other topics.
        texts += map(LabeledText.of_source, _shuffled(invented)[: len(texts)])
    else:
        texts, for_encoder, for_network = [], [], threads + with_kind
    if problem := shortage(for_network, with_invented):
        causes = {
            "outside the held-out events": held_out,
            "RumourEval has only rumors, and does not count": data.rumoureval,
            f"{len(known):,} that the encoder has learned do not count": known,
            f"{data.set_aside:,} are in a dev or test split": data.set_aside,
        }
        notes = "; ".join(cause for cause, applies in causes.items() if applies)
        raise HearsayError(f"{problem} ({notes})" if notes else problem)
    background = _shuffled(known + for_encoder)[:_MOST_BACKGROUND]
    return DataSplit(texts, for_network, background, invented)


def shortage(threads: Iterable[Conversation | Example], with_invented: bool) -> str | None:
    """Say why these threads are too few for a useful model, or return None if they are enough."""
    counts = Counter(each.label.is_rumor for each in threads if each.label)
    fewest = FEWEST_OF_A_CLASS if with_invented else FEWEST_WITHOUT_INVENTED
    if min(counts[True], counts[False]) >= fewest:
        return None
    return (
        f"training needs both rumors and non-rumors, {fewest} or more of each"
        f"{'' if with_invented else ' with --no-invented'}, "
        f"and the labeled data has {counts[True]:,} and {counts[False]:,}"
    )


def _shuffled(threads: Sequence[Conversation]) -> list[Conversation]:
    """Sort by a hash of the id, and not by the seed, so that cached vectors stay of use."""
    return sorted(threads, key=lambda each: zlib.crc32(each.thread_id.encode()))
