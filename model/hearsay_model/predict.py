"""The predictor, which turns windows' features into scores with their explanations."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from more_itertools import chunked, flatten
from torch import Tensor

from hearsay_model.bundle import Bundle
from hearsay_model.devices import in_parts_that_fit, pick_device, precision_for
from hearsay_model.explain.effects import run_with_effects
from hearsay_model.matrix import Features
from hearsay_model.network.batch import Batch
from hearsay_model.network.weights import unpack
from hearsay_shared.labels import Veracity
from hearsay_shared.scores import UNDETERMINED, FlatScore, Head, Score, Tokens, may_alert

_CPU_BATCH_SIZE = 160
_GPU_BATCH_SIZE = 8_192


class Predictor:
    """A bundle's network, loaded on a device."""

    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self._legs = bundle.settings.legs
        self._device = pick_device(device)
        self._batch_size = _GPU_BATCH_SIZE if self._device.type == "cuda" else _CPU_BATCH_SIZE
        self.network = unpack(bundle)[0].to(self._device)
        self._threshold = bundle.settings.threshold
        self._veracity_thresholds = bundle.settings.calibration.veracity_thresholds

    def predict(self, windows: Sequence[Features], head: Head = Head.RUMOR) -> list[Score]:
        """Return a score for each window, in order. No score depends on the rest of the batch."""
        return [each.unfold(self._legs) for each in self.predict_flat(windows, head)]

    def predict_flat(self, windows: Sequence[Features], head: Head = Head.RUMOR) -> list[FlatScore]:
        """Return the same scores as `predict`, in the form that is stored."""
        by_length = sorted(range(len(windows)), key=lambda index: len(windows[index].post_ids))
        scores: dict[int, FlatScore] = {}
        for chosen in chunked(by_length, self._batch_size):
            parts = in_parts_that_fit(partial(self._predict, head), [windows[i] for i in chosen])
            scores.update(zip(chosen, flatten(parts), strict=True))
        return [scores[index] for index in range(len(windows))]

    def _predict(self, head: Head, windows: Sequence[Features]) -> list[FlatScore]:
        batch = Batch.of(windows, self._device)
        with precision_for(self._device):
            output, (baselines, effects) = run_with_effects(self.network, batch, head)

        by_row = torch.stack([cells.sum(1) for cells in effects.values()], dim=1)
        by_post = batch.pad(*batch.split(by_row))
        leg_attention, leg_effects = output.leg_attention.tolist(), by_post.sum(1).tolist()
        post_effects = by_post.sum(2).tolist()
        over_posts = [output.token_attention[name] for name in self._legs_over(Tokens.POSTS)]
        post_attention = (
            torch.stack(over_posts).mean(0).tolist()
            if over_posts
            else [[math.nan] * by_post.shape[1]] * len(windows)
        )
        values, reply_means, attention, feature_effects = self._by_feature(
            batch, output.token_attention, effects
        )
        p_rumor = output.rumor.double().sigmoid().tolist()
        veracity = output.veracity.double().softmax(-1).tolist()
        baseline = baselines.tolist()
        return [
            FlatScore(
                p_rumor=p_rumor[row],
                p_true=veracity[row][0],
                p_false=veracity[row][1],
                p_unverified=veracity[row][2],
                veracity=self._stated_veracity(p_rumor[row], veracity[row], window),
                language=window.language,
                baseline=baseline[row],
                leg_attention=leg_attention[row],
                leg_effects=leg_effects[row],
                feature_values=values[row],
                feature_reply_means=reply_means[row],
                feature_attention=attention[row],
                feature_effects=feature_effects[row],
                post_ids=window.post_ids,
                post_attention=post_attention[row][: len(window.post_ids)],
                post_effects=post_effects[row][: len(window.post_ids)],
                kind=window.kind,
                quote=window.quote,
            )
            for row, window in enumerate(windows)
        ]

    def _by_feature(
        self, batch: Batch, attention: dict[str, Tensor], effects: dict[str, Tensor]
    ) -> list[list[list[float]]]:
        """Return sources' values, replies' means, attention and effects, as [window][feature]."""
        if not (legs := self._legs_over(Tokens.FEATURES)):
            return [[[]] * len(batch.posts)] * 4
        values, known, cells, shares = (
            torch.cat([by_leg[name] for name in legs], dim=1)
            for by_leg in (batch.values, batch.known, effects, attention)
        )
        sources = len(batch.posts)
        return [
            values[:sources].where(known[:sources], math.nan).tolist(),
            (batch.sum_replies(values * known) / batch.sum_replies(known.float())).tolist(),
            shares.tolist(),
            (cells[:sources] + batch.sum_replies(cells)).tolist(),
        ]

    def _legs_over(self, tokens: Tokens) -> list[str]:
        return [leg.name for leg in self._legs if leg.tokens is tokens]

    def _stated_veracity(self, p_rumor: float, chances: list[float], window: Features) -> str:
        """Return a veracity only for a thread that alerts, and only if it is likely enough."""
        if p_rumor >= self._threshold and may_alert(window.language, window.kind):
            for veracity, chance in zip(Veracity, chances, strict=True):
                if chance >= self._veracity_thresholds.get(veracity, math.inf):
                    return veracity
        return UNDETERMINED
