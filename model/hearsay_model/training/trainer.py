"""Calibrated bundles from any part of one corpus."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from hearsay_model.bundle import FORMAT, Bundle, BundleSettings, Recipe
from hearsay_model.devices import pick_device
from hearsay_model.encoder import Encoder
from hearsay_model.legs import choose_legs
from hearsay_model.legs.leg import Tools
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.text.stance import StanceModel
from hearsay_model.training.calibrate import calibrate
from hearsay_model.training.corpus import NO_EVENT, Corpus, Example
from hearsay_model.training.fit import fit
from hearsay_model.training.folds import event_folds, random_folds, without
from hearsay_model.training.invented import read_invented
from hearsay_model.training.logits import Logits
from hearsay_model.training.plan import Material, Plan
from hearsay_model.training.progress import Progress
from hearsay_model.weights import pack
from hearsay_shared.datasets.dataset import Conversation, Label, Stance
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from hearsay_shared.scores import TrainingData

_FEWEST_STEPS = 200
_FEWEST_OF_A_CLASS = 2


def has_both_classes(labels: Sequence[Label | None]) -> bool:
    counts = Counter(label.is_rumor for label in labels if label)
    return min(counts[True], counts[False]) >= _FEWEST_OF_A_CLASS


class Trainer:
    """Nothing that a bundle learns, not even a scaler or a stance, comes from a thread left out."""

    def __init__(
        self, material: Material, plan: Plan, progress: Progress, held_out: Sequence[str] = ()
    ) -> None:
        legs = choose_legs(plan.legs)
        threads = [each for each in material.threads if each.event not in held_out]
        if not has_both_classes([each.label for each in threads]):
            raise HearsayError(
                "training needs both rumors and non-rumors, two or more of each, outside any "
                "held-out event" + (" (RumourEval has only rumors)" if material.rumoureval else "")
            )
        self._material, self._plan, self._progress = material, plan, progress
        self._held_out = tuple(held_out)
        self._device = pick_device(plan.device)
        self._encoder = Encoder(plan.encoder, self._device, plan.cache)
        invented = read_invented() if plan.invented else []
        self.corpus = Corpus.measure(threads, legs, Tools(self._encoder), progress, invented)
        self._corpora: dict[frozenset[Example], Corpus] = {}
        self._unseen: dict[tuple[frozenset[Example], int], tuple[list[Example], Logits]] = {}

    def train(
        self, examples: Sequence[Example], seed: int, title: str = "Fitting networks"
    ) -> Bundle:
        by_event = event_folds(examples)
        folds = by_event if len(by_event) > 1 else random_folds(examples, seed)
        self._progress.step(title, len(folds) + 1)
        logits = Logits.join([self._logits(without(examples, fold), fold, seed) for fold in folds])
        network = self._fit(examples, seed)
        threshold, calibration = calibrate(
            network,
            [example for fold in folds for example in fold],
            logits,
            "events" if len(by_event) > 1 else "threads",
        )
        weights = pack(network, self.corpus_for(examples).tools.stance)
        folder = Path(self._plan.encoder.name)
        name = str(folder.resolve()) if folder.is_dir() else self._plan.encoder.name
        settings = BundleSettings(
            format=FORMAT,
            threshold=threshold,
            encoder=replace(self._plan.encoder, name=name, revision=self._encoder.revision),
            network=self._plan.network,
            recipe=self._recipe(examples, seed),
            calibration=calibration,
            weights_sha256=hashlib.sha256(weights).hexdigest(),
            legs=self.corpus.specs,
            training=self._describe(examples),
        )
        return Bundle.of(settings, weights)

    def corpus_for(self, examples: Sequence[Example]) -> Corpus:
        """The corpus as a model that learns from these examples measures it."""
        if (key := frozenset(examples)) not in self._corpora:
            self._corpora[key] = self.corpus
            if replies := _labeled_replies(self._stance_threads(examples)):
                stance = StanceModel.fit([post.text for post in replies], list(replies.values()))
                self._corpora[key] = self.corpus.with_stance(stance)
        return self._corpora[key]

    def _logits(self, training: Sequence[Example], fold: Sequence[Example], seed: int) -> Logits:
        """Leaving out event A and then B is leaving out B and then A, so one fit serves both."""
        if (key := (frozenset(training), seed)) in self._unseen:
            self._progress.advance()
        else:
            unseen = without(self.corpus.examples, training)
            windows = map(self.corpus_for(training).features, unseen)
            self._unseen[key] = unseen, Logits.of(self._fit(training, seed), windows)
        unseen, logits = self._unseen[key]
        places = {example: place for place, example in enumerate(unseen)}
        return logits.take([places[example] for example in fold])

    def _fit(self, examples: Sequence[Example], seed: int) -> UnifiedNetwork:
        corpus, recipe = self.corpus_for(examples), self._recipe(examples, seed)
        network = fit(corpus, examples, self._plan.network, recipe, self._device)
        self._progress.advance()
        return network

    def _recipe(self, examples: Sequence[Example], seed: int) -> Recipe:
        recipe = Recipe(seed=seed)
        batches = math.ceil((len(examples) + len(self.corpus.invented)) / recipe.batch_size)
        enough = math.ceil(_FEWEST_STEPS / batches)
        return replace(recipe, epochs=self._plan.epochs or max(recipe.epochs, enough))

    def _stance_threads(self, examples: Sequence[Example]) -> list[Conversation]:
        if not any(leg.uses_stance for leg in self.corpus.table.legs):
            return []
        ids = {example.thread_id for example in examples}
        left_out = [each for each in self._material.threads if each.thread_id not in ids]
        events = {each.event or NO_EVENT for each in left_out} - {each.event for each in examples}
        return self._material.stance_threads(
            {*events, *self._held_out}, {each.thread_id for each in left_out}
        )

    def _describe(self, examples: Sequence[Example]) -> TrainingData:
        replies = _labeled_replies(self._stance_threads(examples))
        ids = {each.thread_id for each in examples} | {post.thread_id for post in replies}
        return TrainingData(
            dataset=self._material.name,
            events=dict(sorted(Counter(example.event for example in examples).items())),
            held_out=self._held_out,
            thread_digests=TrainingData.digest(ids),
            stance_replies=len(replies),
            invented_posts=len(self.corpus.invented),
        )


def _labeled_replies(threads: Sequence[Conversation]) -> dict[Post, Stance]:
    """Empty unless every stance occurs."""
    replies = {
        post: each.stances[post.id]
        for each in threads
        for post in each.posts
        if post.id in each.stances and not post.is_source
    }
    return replies if set(replies.values()) == set(Stance) else {}
