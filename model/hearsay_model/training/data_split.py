"""Divides the labeled data between the encoder and the network.

The network is calibrated on its own threads, so the encoder must never have learned those.
"""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.training.encoder.labeled_texts import LabeledText
from hearsay_model.training.invented import read_invented
from hearsay_model.training.plan import TrainingInput
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Label
from hearsay_shared.scores import is_among

FEWEST_OF_A_CLASS = 10
FEWEST_WITHOUT_INVENTED = 25
FEWEST_LESSONS = 200
_MOST_RESERVED = 3_000
_MOST_BACKGROUND = 8_000


@dataclass(frozen=True)
class DataSplit:
    lessons: list[LabeledText]
    """What fine-tunes the encoder. It is empty if there is too little that is new."""
    threads: list[Conversation]
    """What the network learns its labels from."""
    background: list[Conversation]
    """Real sources that the encoder knows. They keep the network right on other topics."""
    invented: list[Conversation]

    @classmethod
    def of(
        cls,
        training_input: TrainingInput,
        start: EncoderWeights,
        with_invented: bool,
        held_out: Sequence[str],
    ) -> "DataSplit":
        """Raise HearsayError if there is too little to train on."""
        learned, invented = start.learned(), read_invented() if with_invented else []
        threads: list[Conversation] = []
        known: list[Conversation] = []
        new: list[Conversation] = []
        for each in training_input.threads:
            if each.event in held_out:
                continue
            if is_among(LabeledText.of_source(each).name, learned):
                known.append(each)
            else:
                (new if each.label and each.label.kind else threads).append(each)
        replies = [
            LabeledText.of_reply(each)
            for each in training_input.replies
            if each.event not in held_out
        ]
        replies = [each for each in replies if not is_among(each.name, learned)]

        reserved = 0
        if shortage([each.label for each in threads], with_invented):
            reserved = min(len(new) // 5, _MOST_RESERVED)
        new = _shuffled(new)
        taught, kept = new[reserved:], threads + new[:reserved]
        enough = len(taught) + len(replies) * bool(start.file) >= FEWEST_LESSONS
        if enough and not shortage([each.label for each in kept], with_invented):
            lessons = list(map(LabeledText.of_source, taught)) + replies
            # Invented posts go along, so that the encoder keeps what it knows of other topics.
            lessons += map(LabeledText.of_source, _shuffled(invented)[: len(lessons)])
        else:
            lessons, taught, kept = [], [], threads + new
        if problem := shortage([each.label for each in kept], with_invented):
            notes = [
                note
                for note, applies in (
                    ("outside the held-out events", held_out),
                    ("RumourEval has only rumors, and does not count", training_input.rumoureval),
                    (f"{len(known):,} that the encoder has learned do not count", known),
                    (
                        f"{training_input.set_aside:,} are in a dev or test split",
                        training_input.set_aside,
                    ),
                )
                if applies
            ]
            raise HearsayError(problem + (f" ({'; '.join(notes)})" if notes else ""))
        return cls(lessons, kept, _shuffled(known + taught)[:_MOST_BACKGROUND], invented)


def shortage(labels: Sequence[Label | None], with_invented: bool) -> str | None:
    """Say why these labels are too few for a useful model, or return None if they are enough."""
    counts = Counter(label.is_rumor for label in labels if label)
    fewest = FEWEST_OF_A_CLASS if with_invented else FEWEST_WITHOUT_INVENTED
    if min(counts[True], counts[False]) >= fewest:
        return None
    return (
        f"training needs both rumors and non-rumors, {fewest} or more of each"
        f"{'' if with_invented else ' with --no-invented'}, "
        f"and the labeled data has {counts[True]:,} and {counts[False]:,}"
    )


def _shuffled(threads: Sequence[Conversation]) -> list[Conversation]:
    """The order depends on neither the seed nor the other threads, so cached vectors last."""
    return sorted(threads, key=lambda each: zlib.crc32(each.thread_id.encode()))
