"""Scores with their explanations."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain

import torch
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
    """Runs a bundle's network on features."""

    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self._legs = bundle.settings.legs
        self._device = pick_device(device)
        self._batch_size = _GPU_BATCH_SIZE if self._device.type == "cuda" else _CPU_BATCH_SIZE
        self.network = unpack(bundle)[0].to(self._device)
        self._threshold = bundle.settings.threshold
        self._verdicts = bundle.settings.calibration.verdicts

    def predict(self, windows: Sequence[Features], head: Head = Head.RUMOR) -> list[Score]:
        """One score for each window, in order. The rest of the batch doesn't affect it."""
        return [each.unfold(self._legs) for each in self.predict_flat(windows, head)]

    def predict_flat(self, windows: Sequence[Features], head: Head = Head.RUMOR) -> list[FlatScore]:
        by_length = sorted(range(len(windows)), key=lambda index: len(windows[index].post_ids))
        scores: dict[int, FlatScore] = {}
        for start in range(0, len(by_length), self._batch_size):
            chosen = by_length[start : start + self._batch_size]
            parts = in_parts_that_fit(partial(self._predict, head), [windows[i] for i in chosen])
            scores.update(zip(chosen, chain.from_iterable(parts), strict=True))
        return [scores[index] for index in range(len(windows))]

    def _predict(self, head: Head, windows: Sequence[Features]) -> list[FlatScore]:
        batch = Batch.of(windows, self._device)
        with precision_for(self._device):
            output, (baselines, effects) = run_with_effects(self.network, batch, head)

        by_row = torch.stack([cells.sum(1) for cells in effects.values()], dim=1)
        by_post = batch.pad(*batch.split(by_row))
        leg_attention, leg_effects = output.leg_attention.tolist(), by_post.sum(1).tolist()
        post_effects = by_post.sum(2).tolist()
        over_posts = [output.token_attention[name] for name in self._over(Tokens.POSTS)]
        post_attention = (
            torch.stack(over_posts).mean(0).tolist()
            if over_posts
            else [[math.nan] * by_post.shape[1]] * len(windows)
        )
        values, reply_means, attention, feature_effects = self._features(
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
                veracity=self._verdict(p_rumor[row], veracity[row], window),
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

    def _features(
        self, batch: Batch, attention: dict[str, Tensor], effects: dict[str, Tensor]
    ) -> list[list[list[float]]]:
        """[window][feature] of the source's values, the replies' means, attention and effects."""
        if not (legs := self._over(Tokens.FEATURES)):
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

    def _over(self, tokens: Tokens) -> list[str]:
        return [leg.name for leg in self._legs if leg.tokens is tokens]

    def _verdict(self, p_rumor: float, chances: list[float], window: Features) -> str:
        """Only a likely rumor can have one."""
        if p_rumor >= self._threshold and may_alert(window.language, window.kind):
            for veracity, chance in zip(Veracity, chances, strict=True):
                if veracity in self._verdicts and chance >= self._verdicts[veracity]:
                    return veracity
        return UNDETERMINED
