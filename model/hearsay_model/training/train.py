"""From a labeled data set to a bundle."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Protocol

import safetensors.torch
from msgspec.structs import replace

from hearsay_model.bundle import (
    FORMAT,
    Bundle,
    BundleSettings,
    EncoderSettings,
    NetworkSettings,
    Recipe,
)
from hearsay_model.devices import pick_device
from hearsay_model.encoder import Encoder
from hearsay_model.featurizer import Featurizer
from hearsay_model.legs import LEGS
from hearsay_model.legs.leg import Leg
from hearsay_model.training.fit import Example, fit
from hearsay_shared.datasets.dataset import Conversation, Dataset
from hearsay_shared.errors import HearsayError
from hearsay_shared.scores import TrainingData
from hearsay_shared.threads import scheduled_windows

THRESHOLD = 0.7
_FEWEST_STEPS = 200
_THREADS_AT_ONCE = 500
_NO_EVENT = "unnamed"


class Progress(Protocol):
    def step(self, name: str, total: int | None = None) -> None: ...
    def advance(self, count: int = 1) -> None: ...


@dataclass(frozen=True)
class Plan:
    held_out: tuple[str, ...] = ()
    legs: tuple[str, ...] = ()
    """Empty for all of them."""
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    seed: int = 0
    epochs: int | None = None
    """None for the recipe's own, or more if the data set is small."""


def train_bundle(dataset: Dataset, plan: Plan, device_name: str, progress: Progress) -> Bundle:
    """Nothing, not even a scaler, sees a held-out event."""
    legs = _choose_legs(plan.legs)
    conversations = [
        each
        for each in dataset.conversations
        if each.label and each.event not in plan.held_out and any(p.is_source for p in each.posts)
    ]
    if len({each.label.is_rumor for each in conversations if each.label}) < 2:
        raise HearsayError("training needs both rumors and non-rumors, outside any held-out event")

    device = pick_device(device_name)
    encoder = Encoder(plan.encoder, device)
    featurizer = Featurizer(legs, encoder)
    progress.step("Computing features", len(conversations))
    examples = []
    for start in range(0, len(conversations), _THREADS_AT_ONCE):
        chosen = conversations[start : start + _THREADS_AT_ONCE]
        examples += _examples(chosen, featurizer)
        progress.advance(len(chosen))

    recipe = _recipe(plan, len(examples))
    progress.step("Training epochs", recipe.epochs)
    specs = featurizer.specs()
    network = fit(examples, specs, plan.network, recipe, device, progress.advance)
    weights = safetensors.torch.save(network.cpu().state_dict())

    folder = Path(plan.encoder.name)
    name = str(folder.resolve()) if folder.is_dir() else plan.encoder.name
    settings = BundleSettings(
        format=FORMAT,
        threshold=THRESHOLD,
        encoder=replace(plan.encoder, name=name, revision=encoder.revision),
        network=plan.network,
        recipe=recipe,
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        legs=specs,
        training=TrainingData(
            dataset=dataset.name,
            events=dict(sorted(Counter(each.event or _NO_EVENT for each in conversations).items())),
            held_out=plan.held_out,
            thread_digests=TrainingData.digest(each.thread_id for each in conversations),
        ),
    )
    return Bundle.of(settings, weights)


def _recipe(plan: Plan, threads: int) -> Recipe:
    recipe = Recipe(seed=plan.seed)
    enough = math.ceil(_FEWEST_STEPS / math.ceil(threads / recipe.batch_size))
    return replace(recipe, epochs=plan.epochs or max(recipe.epochs, enough))


def _choose_legs(names: Sequence[str]) -> list[Leg]:
    if unknown := sorted(set(names) - LEGS.keys()):
        raise HearsayError(f"there is no leg named {unknown[0]!r}; choose from {', '.join(LEGS)}")
    return [leg for name, leg in LEGS.items() if name in names or not names]


def _examples(conversations: Sequence[Conversation], featurizer: Featurizer) -> list[Example]:
    schedules = [list(scheduled_windows(each.posts)) for each in conversations]
    features = iter(featurizer.featurize([window for each in schedules for window in each]))
    windows = [list(islice(features, len(schedule))) for schedule in schedules]
    return [
        Example(each.event, each.label, steps)
        for each, steps in zip(conversations, windows, strict=True)
        if each.label
    ]
