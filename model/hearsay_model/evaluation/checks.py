"""The checks of one trained bundle: by file, and on kinds, denials, stories and quotes."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.evaluation.measures import mean_of
from hearsay_model.evaluation.quotes import measure_quotes
from hearsay_model.evaluation.results import BundleChecks, Measures
from hearsay_model.evaluation.stories import measure_stories, read_stories
from hearsay_model.offline import Model
from hearsay_model.training.encoder.labeled_texts import LabeledText
from hearsay_model.training.plan import labeled_replies
from hearsay_shared.datasets import rumoureval
from hearsay_shared.datasets.dataset import Conversation, Dataset
from hearsay_shared.labels import Kind, Split, Stance
from hearsay_shared.scores import Score

_QUOTED = 500
_ALONE = 100

Scored = Sequence[tuple[Conversation, Score]]


def check(model: Model, files: Mapping[str, Scored], datasets: Sequence[Dataset]) -> BundleChecks:
    scored = [pair for pairs in files.values() for pair in pairs]
    chance = random.Random(0)
    alerting = [t.source.text for t, score in scored if t.source and model.alerts_on(score)]
    texts = chance.sample(alerting, min(len(alerting), _QUOTED))
    calibration = model.bundle.settings.calibration
    return BundleChecks(
        held_out=calibration.held_out,
        held_out_auc=calibration.auc,
        files={name: _measure_file(model, pairs) for name, pairs in files.items()},
        kinds=_measure_kinds(scored),
        denials=_measure_denials(model, datasets),
        stories=measure_stories(model),
        quotes=measure_quotes(model, texts or [text for _, text in read_stories()]),
        batch_difference=_batch_difference(model, chance.sample(scored, min(len(scored), _ALONE))),
    )


def _measure_file(model: Model, scored: Scored) -> Measures:
    labeled = [(each.label.is_rumor, score) for each, score in scored if each.label]
    truth, p_rumor = [is_rumor for is_rumor, _ in labeled], [each.p_rumor for _, each in labeled]
    return {
        "threads": len(scored),
        "auc": float(roc_auc_score(truth, p_rumor)) if len(set(truth)) > 1 else None,
        "recall": mean_of([model.alerts_on(score) for is_rumor, score in labeled if is_rumor]),
        "false_alarms": mean_of([model.alerts_on(s) for is_rumor, s in labeled if not is_rumor]),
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


def _batch_difference(model: Model, scored: Scored) -> float:
    fresh = Model(model.bundle, model.device)  # The other one has these posts in its cache.
    return max((abs(fresh.score([e.posts])[0].p_rumor - s.p_rumor) for e, s in scored), default=0.0)
