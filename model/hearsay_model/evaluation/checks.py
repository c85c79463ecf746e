"""The checks of one trained bundle: by file, and on kinds, denials, stories and quotes."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import logit
from sklearn.metrics import average_precision_score, f1_score

from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.evaluation.measures import Prediction, detection_measurer, mean_of
from hearsay_model.evaluation.results import BundleChecks, Measures
from hearsay_model.evaluation.stories import measure_stories, read_stories
from hearsay_model.offline import Model
from hearsay_model.training.encoder.labeled_texts import LabeledText
from hearsay_model.training.plan import labeled_replies
from hearsay_shared.datasets import rumoureval
from hearsay_shared.datasets.dataset import Conversation, Dataset
from hearsay_shared.labels import Kind, Split, Stance
from hearsay_shared.scores import Score

_QUOTE_SAMPLE = 500
_BATCH_SAMPLE = 100

Scored = Sequence[tuple[Conversation, Score]]


def check(model: Model, files: Mapping[str, Scored], datasets: Sequence[Dataset]) -> BundleChecks:
    scored = [pair for pairs in files.values() for pair in pairs]
    rng = random.Random(0)
    alerting = [t.source.text for t, score in scored if t.source and model.alerts_on(score)]
    texts = rng.sample(alerting, min(len(alerting), _QUOTE_SAMPLE))
    alone = rng.sample(scored, min(len(scored), _BATCH_SAMPLE))
    calibration = model.bundle.settings.calibration
    return BundleChecks(
        held_out=calibration.held_out,
        held_out_auc=calibration.auc,
        files={name: _measure_file(model, pairs) for name, pairs in files.items()},
        kinds=_measure_kinds(scored),
        denials=_measure_denials(model, datasets),
        stories=measure_stories(model),
        quotes=measure_quotes(model, texts or [text for _, text in read_stories()]),
        batch_difference=_batch_difference(model, alone),
    )


def _measure_file(model: Model, scored: Scored) -> Measures:
    predictions = [Prediction(s.p_rumor, alert=model.alerts_on(s)) for t, s in scored if t.label]
    labels = [thread.label for thread, _ in scored if thread.label]
    found = detection_measurer(labels, predictions)(np.arange(len(labels))) if labels else {}
    return {
        "threads": len(scored),
        **{name: found.get(name) for name in ("auc", "recall", "false_alarms")},
        "alerts": mean_of([model.alerts_on(score) for _, score in scored]),
    }


def _measure_kinds(scored: Scored) -> Measures:
    pairs = [(e.label.kind, s.kind) for e, s in scored if e.label and e.label.kind and s.kind]
    if not pairs:
        return {}
    truth, found = ([each.value for each in side] for side in zip(*pairs, strict=True))
    kinds = [kind.value for kind in Kind if kind in {*truth, *found}]
    f1 = f1_score(truth, found, labels=kinds, average=None, zero_division=0).tolist()
    return {"sources": len(pairs), "macro_f1": mean_of(f1), **dict(zip(kinds, f1, strict=True))}


def _measure_denials(model: Model, datasets: Sequence[Dataset]) -> dict[str, Measures]:
    """Measure how well the encoder finds denials, among the replies that it has not learned."""
    if not ((tuning := model.bundle.settings.encoder.tuning) and tuning.replies):
        return {}
    learned, groups = EncoderWeights.of(model.bundle).learned(), defaultdict(list)
    for dataset in datasets:
        for thread in dataset.conversations:
            name = thread.origin or dataset.name
            if dataset.name == rumoureval.NAME:
                if thread.split is not Split.TEST:
                    continue
                platform = "Reddit" if thread.event == rumoureval.REDDIT else "Twitter"
                name = f"RumourEval's {platform} test replies"
            for reply in labeled_replies([thread]):
                if not LabeledText.of_reply(reply).is_in(learned):
                    groups[name].append(reply)
    found: dict[str, Measures] = {}
    for name, replies in sorted(groups.items()):
        if any(truth := [each.stance is Stance.DENY for each in replies]):
            p_deny = [each[Stance.DENY] for each in model.stances(each.text for each in replies)]
            precision = float(average_precision_score(truth, p_deny))
            found[name] = {"replies": len(truth), "denials": sum(truth), "precision": precision}
    return found


def measure_quotes(model: Model, texts: Sequence[str]) -> Measures:
    """Measure how far alerting texts fall without their quote, and without as many other words."""
    rng, variants = random.Random(0), []
    for text, score in zip(texts, model.score(texts), strict=True):
        if score.quote and model.alerts_on(score):
            words, size = text.split(), len(score.quote.split())
            start = rng.randrange(len(words) - size + 1)
            others = " ".join(words[:start] + words[start + size :])
            variants += [text, text.replace(score.quote, "", 1), others]
    if not variants:
        return {}
    odds = logit(np.array([each.p_rumor for each in model.score(variants)]).reshape(-1, 3))
    quoted, at_random = (odds[:, :1] - odds[:, 1:]).T
    return {
        "texts": len(odds),
        "quoted": mean_of(quoted),
        "at_random": mean_of(at_random),
        "lowered": mean_of(quoted > 0),
    }


def _batch_difference(model: Model, scored: Scored) -> float:
    fresh = Model(model.bundle, model.device)  # The other one has these posts in its cache.
    return max((abs(fresh.score([e.posts])[0].p_rumor - s.p_rumor) for e, s in scored), default=0.0)
