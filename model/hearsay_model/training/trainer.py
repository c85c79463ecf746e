"""Calibrated bundles from any part of one corpus."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence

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
from hearsay_model.training.background import background_in_epoch
from hearsay_model.training.calibrate import calibrate
from hearsay_model.training.checkpoints import Checkpoints, fingerprint
from hearsay_model.training.corpus import NO_EVENT, Corpus, Example
from hearsay_model.training.data_split import FEWEST_LESSONS, DataSplit
from hearsay_model.training.fit import fit
from hearsay_model.training.folds import event_folds, random_folds, without
from hearsay_model.training.logits import Logits
from hearsay_model.training.plan import Plan, Reply, TrainingInput
from hearsay_model.training.progress import Progress
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Stance
from hearsay_shared.scores import TrainingData, digests_of

_FEWEST_STEPS = 200


class Trainer:
    """Fine-tunes the encoder if the material calls for it, and then fits networks on its vectors.

    Nothing that a network learns, not even a scaler or a stance, comes from a thread left out.
    """

    def __init__(
        self,
        training_input: TrainingInput,
        plan: Plan,
        checkpoints: Checkpoints,
        progress: Progress,
        held_out: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        """`seed` is that of the fine-tuning."""
        self.plan, self._material, self._held_out = plan, training_input, tuple(held_out)
        self._checkpoints, self._progress = checkpoints, progress
        self._device = pick_device(plan.device)
        legs, origin = choose_legs(plan.legs), EncoderWeights.named(plan.encoder, plan.replies)
        self.data_split = data_split = DataSplit.of(training_input, origin, plan.invented, held_out)
        if not (origin.file or data_split.lessons):
            if reading.LEG.name in plan.legs:
                raise HearsayError(
                    f"the leg {reading.LEG.name} needs a fine-tuned encoder, "
                    f"or {FEWEST_LESSONS} texts with a kind"
                )
            legs = [leg for leg in legs if leg is not reading.LEG]
        if data_split.lessons:
            from hearsay_model.training.encoder.finetune import finetune

            lessons, epochs = data_split.lessons, plan.encoder_epochs
            origin = finetune(origin, lessons, epochs, seed, self._device, checkpoints, progress)
            progress.step("Loading the encoder")
        encoder = Encoder(origin, self._device, plan.cache)
        self._origin = EncoderWeights(
            replace(origin.settings, revision=encoder.revision), origin.file
        )
        background = data_split.invented, data_split.background
        self.corpus = Corpus.measure(
            data_split.threads,
            legs,
            TextModels(encoder),
            progress,
            background,
            training_input.traffic,
        )
        measured = [matrix.values.data for matrix in self.corpus.table.matrices.values()]
        labels = [each.label for each in (*self.corpus.examples, *self.corpus.background)]
        self._folder = checkpoints.folder_for(self.corpus.posts, measured, labels, plan.network)
        self._replies = training_input.all_replies() if any(leg.uses_stance for leg in legs) else []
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
            self.corpus_for(examples),
        )
        weights = pack(network, self.corpus_for(examples).tools.stance)
        settings = BundleSettings(
            format=FORMAT,
            threshold=threshold,
            encoder=self._origin.settings,
            network=self.plan.network,
            recipe=self._recipe(examples, seed),
            calibration=calibration,
            weights_sha256=hashlib.sha256(weights).hexdigest(),
            legs=self.corpus.specs,
            training=self._describe(examples),
        )
        return Bundle.of(settings, weights, self._origin.file)

    def corpus_for(self, examples: Sequence[Example]) -> Corpus:
        """Return the corpus as a model that learns from these examples measures it."""
        if (key := frozenset(examples)) not in self._corpora:
            self._corpora[key] = self.corpus
            if replies := self._replies_for(examples):
                texts, stances = [each.text for each in replies], [each.stance for each in replies]
                self._corpora[key] = self.corpus.with_stance(StanceModel.fit(texts, stances))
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
        recipe, threads = self._recipe(examples, seed), [(e.thread_id, e.event) for e in examples]
        file = self._folder / fingerprint(threads, recipe, self._replies_for(examples))
        if file.exists():
            network = UnifiedNetwork(self.corpus.specs, self.plan.network)
            network.load_state_dict(safetensors.torch.load_file(file))
            network.to(self._device).requires_grad_(False)
        else:
            corpus = self.corpus_for(examples)
            network = fit(corpus, examples, self.plan.network, recipe, self._device)
            self._checkpoints.write(file, pack(network, None))
        self._progress.advance()
        return network

    def _recipe(self, examples: Sequence[Example], seed: int) -> Recipe:
        recipe = Recipe(seed=seed)
        size = len(examples) + background_in_epoch(self.corpus, examples)
        enough = math.ceil(_FEWEST_STEPS / math.ceil(size / recipe.batch_size))
        return replace(recipe, epochs=self.plan.epochs or max(recipe.epochs, enough))

    def _replies_for(self, examples: Sequence[Example]) -> list[Reply]:
        """Return the replies outside the threads and events left out, if every stance occurs."""
        ids = {example.thread_id for example in examples}
        left_out = [each for each in self.corpus.examples if each.thread_id not in ids]
        left_ids = {each.thread_id for each in left_out}
        events = {each.event for each in left_out} - {each.event for each in examples} - {NO_EVENT}
        events.update(self._held_out)
        replies = [
            each
            for each in self._replies
            if each.event not in events and each.thread_id not in left_ids
        ]
        return replies if {each.stance for each in replies} == set(Stance) else []

    def _describe(self, examples: Sequence[Example]) -> TrainingData:
        replies, data_split = self._replies_for(examples), self.data_split
        # The encoder keeps its own record of the texts that it has learned.
        of_rumoureval = {each.thread_id for each in self._material.rumoureval}
        ids = {each.thread_id for each in examples}
        ids |= {each.thread_id for each in replies} & of_rumoureval
        return TrainingData(
            dataset=self._material.name,
            events=dict(sorted(Counter(example.event for example in examples).items())),
            held_out=self._held_out,
            thread_digests=digests_of(ids),
            stance_replies=len(replies),
            invented_posts=len(data_split.invented),
            background_posts=len(data_split.background),
        )
