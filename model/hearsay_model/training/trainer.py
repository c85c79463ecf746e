"""The trainer, which turns labeled data into calibrated bundles."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import safetensors.torch
from msgspec.structs import replace

from hearsay_model.bundle import FORMAT, Bundle, BundleSettings, Recipe
from hearsay_model.devices import pick_device
from hearsay_model.encoder.encoder import Encoder
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.legs import choose_legs, reading
from hearsay_model.legs.leg import TextModels
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.network.weights import pack
from hearsay_model.text.stance import StanceModel
from hearsay_model.training import background
from hearsay_model.training.calibrate import Array, calibrate
from hearsay_model.training.checkpoints import Checkpoints, fingerprint, write_atomically
from hearsay_model.training.corpus import NO_EVENT, Corpus, Example
from hearsay_model.training.data_split import FEWEST_ENCODER_TEXTS, split_data
from hearsay_model.training.fit import fit
from hearsay_model.training.folds import Fold, choose_folds
from hearsay_model.training.logits import logits_of
from hearsay_model.training.plan import LabeledReply, Plan, TrainingInput
from hearsay_model.training.progress import Progress
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Stance
from hearsay_shared.scores import TrainingData, digests_of

_FEWEST_STEPS = 200


class Trainer:
    """A maker of bundles from any part of one corpus, which all share one encoder.

    Nothing that a network learns, not even a scaler or a stance, comes from a thread left out.
    """

    def __init__(
        self,
        data: TrainingInput,
        plan: Plan,
        checkpoints: Checkpoints,
        progress: Progress,
        held_out: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        """Fine-tune the encoder with `seed` if the data calls for it, and measure the corpus."""
        self.plan, self._data, self._held_out = plan, data, tuple(held_out)
        self._progress, self._device = progress, pick_device(plan.device)
        legs, weights = choose_legs(plan.legs), EncoderWeights.named(plan.encoder, plan.replies)
        self.split = split = split_data(data, weights, plan.invented, held_out)
        if texts := split.encoder_texts:
            from hearsay_model.training.encoder.finetune import finetune

            epochs = plan.encoder_epochs
            weights = finetune(weights, texts, epochs, seed, self._device, checkpoints, progress)
            progress.step("Loading the encoder")
        elif not weights.file:
            if reading.LEG.name in plan.legs:
                raise HearsayError(
                    f"the leg {reading.LEG.name} needs a fine-tuned encoder, "
                    f"or {FEWEST_ENCODER_TEXTS} texts with a kind"
                )
            legs = [leg for leg in legs if leg is not reading.LEG]
        encoder = Encoder(weights, self._device, plan.cache)
        self._encoder_settings = replace(weights.settings, revision=encoder.revision)
        self._encoder_file = weights.file
        models, others = TextModels(encoder), (split.invented, split.background)
        self.corpus = Corpus.measure(split.threads, legs, models, progress, others, data.traffic)
        measured = [matrix.values.data for matrix in self.corpus.table.matrices.values()]
        labels = [each.label for each in (*self.corpus.examples, *self.corpus.background)]
        self._folder = checkpoints.folder_for(self.corpus.posts, measured, labels, plan.network)
        self._replies = data.all_replies() if any(leg.uses_stance for leg in legs) else []
        self._corpora: dict[frozenset[Example], Corpus] = {}
        self._logits: dict[tuple[frozenset[Example], int], dict[Example, Array]] = {}

    def train(
        self, examples: Sequence[Example], seed: int, title: str = "Fitting networks"
    ) -> Bundle:
        """Fit a network to the examples, and calibrate it by cross-validation on them."""
        held_out, folds = choose_folds(examples, seed)
        self._progress.step(title, len(folds) + 1)
        logits = np.array([row for fold in folds for row in self._test_logits(fold, seed)])
        network, corpus = self._fit(examples, seed), self.corpus_for(examples)
        tested = [each for fold in folds for each in fold.test]
        threshold, calibration = calibrate(network, tested, logits, held_out, corpus)
        weights = pack(network, corpus.text_models.stance)
        settings = BundleSettings(
            format=FORMAT,
            threshold=threshold,
            encoder=self._encoder_settings,
            network=self.plan.network,
            recipe=self._recipe(examples, seed),
            calibration=calibration,
            weights_sha256=hashlib.sha256(weights).hexdigest(),
            legs=self.corpus.specs,
            training=self._describe(examples),
        )
        return Bundle.of(settings, weights, self._encoder_file)

    def corpus_for(self, examples: Sequence[Example]) -> Corpus:
        """Return the corpus as a model that learns from these examples measures it."""
        if (key := frozenset(examples)) not in self._corpora:
            self._corpora[key] = self.corpus
            if replies := self._replies_for(examples):
                texts, stances = [each.text for each in replies], [each.stance for each in replies]
                self._corpora[key] = self.corpus.with_stance(StanceModel.fit(texts, stances))
        return self._corpora[key]

    def _test_logits(self, fold: Fold, seed: int) -> list[Array]:
        """Return the test examples' logits from a network fitted to the fold's other examples."""
        # Leaving out event A and then B is leaving out B and then A, so one fit serves both.
        if (key := (frozenset(fold.training), seed)) in self._logits:
            self._progress.advance()
        else:
            unseen = [each for each in self.corpus.examples if each not in key[0]]
            windows = map(self.corpus_for(fold.training).features, unseen)
            logits = logits_of(self._fit(fold.training, seed), windows)
            self._logits[key] = dict(zip(unseen, logits, strict=True))
        return [self._logits[key][each] for each in fold.test]

    def _fit(self, examples: Sequence[Example], seed: int) -> UnifiedNetwork:
        recipe, threads = self._recipe(examples, seed), [(e.thread_id, e.event) for e in examples]
        file = self._folder / fingerprint(threads, recipe, self._replies_for(examples))
        if file.exists():
            network = UnifiedNetwork(self.corpus.specs, self.plan.network)
            network.load_state_dict(safetensors.torch.load_file(file))
            network.to(self._device).requires_grad_(False)
        else:
            corpus = self.corpus_for(examples)
            network = fit(corpus, examples, self.plan.network, recipe, self._device)
            write_atomically(file, pack(network, None))
        self._progress.advance()
        return network

    def _recipe(self, examples: Sequence[Example], seed: int) -> Recipe:
        recipe = Recipe(seed=seed)
        size = len(examples) + background.drawn_in_epoch(self.corpus, examples)
        enough = math.ceil(_FEWEST_STEPS / math.ceil(size / recipe.batch_size))
        return replace(recipe, epochs=self.plan.epochs or max(recipe.epochs, enough))

    def _replies_for(self, examples: Sequence[Example]) -> list[LabeledReply]:
        """Return the replies outside the threads and events left out, if every stance occurs."""
        ids = {example.thread_id for example in examples}
        left_out = [each for each in self.corpus.examples if each.thread_id not in ids]
        left_ids = {each.thread_id for each in left_out}
        events = {each.event for each in left_out} - {each.event for each in examples} - {NO_EVENT}
        events.update(self._held_out)
        replies = [
            r for r in self._replies if r.event not in events and r.thread_id not in left_ids
        ]
        return replies if {each.stance for each in replies} == set(Stance) else []

    def _describe(self, examples: Sequence[Example]) -> TrainingData:
        # The encoder keeps its own record of the texts that it has learned.
        replies = self._replies_for(examples)
        of_rumoureval = {each.thread_id for each in self._data.rumoureval}
        ids = {each.thread_id for each in examples}
        ids |= {each.thread_id for each in replies} & of_rumoureval
        return TrainingData(
            dataset=self._data.name,
            events=dict(sorted(Counter(example.event for example in examples).items())),
            held_out=self._held_out,
            thread_digests=digests_of(ids),
            stance_replies=len(replies),
            invented_posts=len(self.split.invented),
            background_posts=len(self.split.background),
        )
