"""Scores with their explanations."""

from collections.abc import Iterable, Sequence
from itertools import repeat

import torch
from torch import Tensor

from hearsay_model.batch import Batch
from hearsay_model.bundle import Bundle
from hearsay_model.devices import pick_device
from hearsay_model.effects import run_with_effects
from hearsay_model.matrix import Features
from hearsay_model.weights import unpack
from hearsay_shared.datasets.dataset import Veracity
from hearsay_shared.scores import FeatureEffect, Head, LegEffect, LegSpec, PostEffect, Score, Tokens

BATCH_SIZE = 256


class Predictor:
    """Runs a bundle's network on features."""

    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self._legs = bundle.settings.legs
        self._device = pick_device(device)
        self.network = unpack(bundle)[0].to(self._device)
        self._info = bundle.info
        self._verdicts = bundle.settings.calibration.verdicts

    def predict(self, windows: Sequence[Features], head: Head = Head.RUMOR) -> list[Score]:
        """One score for each window, in order. The rest of the batch doesn't affect it."""
        by_length = sorted(range(len(windows)), key=lambda index: len(windows[index].post_ids))
        scores: dict[int, Score] = {}
        for start in range(0, len(by_length), BATCH_SIZE):
            chosen = by_length[start : start + BATCH_SIZE]
            batch = [windows[index] for index in chosen]
            scores.update(zip(chosen, self._predict(batch, head), strict=True))
        return [scores[index] for index in range(len(windows))]

    def _predict(self, windows: Sequence[Features], head: Head) -> list[Score]:
        batch = Batch.of(windows, self._device)
        output, (baselines, effects) = run_with_effects(self.network, batch, head)

        by_row = torch.stack([cells.sum(1) for cells in effects.values()], dim=1)
        by_post = batch.pad(*batch.split(by_row))
        leg_attention, leg_effects = output.leg_attention.tolist(), by_post.sum(1).tolist()
        post_effects = by_post.sum(2).tolist()
        over_posts = [
            output.token_attention[leg.name] for leg in self._legs if leg.tokens is Tokens.POSTS
        ]
        post_attention: Sequence[Iterable[float | None]] = (
            torch.stack(over_posts).mean(0).tolist()
            if over_posts
            else [repeat(None)] * len(windows)
        )
        features = [
            _feature_effects(leg, batch, output.token_attention[leg.name], effects[leg.name])
            for leg in self._legs
            if leg.tokens is Tokens.FEATURES
        ]
        p_rumor = output.rumor.double().sigmoid().tolist()
        veracity = output.veracity.double().softmax(-1).tolist()
        baseline = baselines.tolist()
        return [
            Score(
                p_rumor=p_rumor[row],
                p_true=veracity[row][0],
                p_false=veracity[row][1],
                p_unverified=veracity[row][2],
                veracity=self._verdict(p_rumor[row], veracity[row], window.language),
                language=window.language,
                baseline=baseline[row],
                legs=list(map(LegEffect, effects, leg_attention[row], leg_effects[row])),
                features=[feature for leg in features for feature in leg[row]],
                posts=list(
                    map(PostEffect, window.post_ids, post_attention[row], post_effects[row])
                ),
            )
            for row, window in enumerate(windows)
        ]

    def _verdict(self, p_rumor: float, chances: list[float], language: str) -> Veracity | None:
        """Only a likely rumor can have one."""
        if self._info.alerts_on(p_rumor, language):
            for veracity, chance in zip(Veracity, chances, strict=True):
                if veracity in self._verdicts and chance >= self._verdicts[veracity]:
                    return veracity
        return None


def _feature_effects(
    leg: LegSpec, batch: Batch, attention: Tensor, effects: Tensor
) -> list[list[FeatureEffect]]:
    values, known, effects = (
        batch.pad(*batch.split(rows))
        for rows in (batch.values[leg.name], batch.known[leg.name], effects)
    )
    replies = known[:, 1:].sum(1)
    source_values = _or_none(values[:, 0], known[:, 0])
    reply_means = _or_none((values[:, 1:] * known[:, 1:]).sum(1) / replies, replies > 0)
    names = [feature.name for feature in leg.features]
    rows = zip(source_values, reply_means, attention.tolist(), effects.sum(1).tolist(), strict=True)
    return [list(map(FeatureEffect, repeat(leg.name), names, *row)) for row in rows]


def _or_none(values: Tensor, known: Tensor) -> list[list[float | None]]:
    cells = values.cpu().numpy().astype(object)
    cells[~known.cpu().numpy()] = None
    rows: list[list[float | None]] = cells.tolist()
    return rows
