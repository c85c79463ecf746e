"""Our own configuration on events that it never saw: a whole training for each, calibration too."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from scipy.special import expit

from hearsay_model.bundle import Bundle
from hearsay_model.evaluation import removal
from hearsay_model.evaluation.baselines import Fold, baselines
from hearsay_model.evaluation.measures import (
    Call,
    judge_detection,
    judge_veracity,
    reliability,
    share_of,
)
from hearsay_model.evaluation.results import Judged, Measures, Unseen, summarize
from hearsay_model.predict import Predictor
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.data_split import shortage
from hearsay_model.training.folds import event_folds, random_folds, without
from hearsay_model.training.logits import Logits
from hearsay_model.training.trainer import Trainer
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Veracity

OURS = "Hearsay"
SOURCE_ALONE = "Hearsay, source alone"
NO_PROFILES = "Hearsay, no profiles"
ANY_STEP = "Hearsay, highest score at any step"


@dataclass
class _Run:
    """One seed's findings, in the order of the folds' test threads."""

    calls: dict[str, list[Call]] = field(default_factory=lambda: defaultdict(list))
    leanings: dict[Example, Veracity] = field(default_factory=dict)
    verdicts: dict[Example, Veracity] = field(default_factory=dict)
    trials: dict[str, list[removal.Trial]] = field(default_factory=lambda: defaultdict(list))

    def add(self, bundle: Bundle, corpus: Corpus, test: Sequence[Example], device: str) -> None:
        predictor = Predictor(bundle, device)
        threshold, cut = bundle.settings.threshold, bundle.settings.calibration.cut
        scores = predictor.predict([corpus.features(each) for each in test])
        scored = list(zip(test, scores, strict=True))
        self.leanings |= {each: score.leaning for each, score in scored}
        self.verdicts |= {each: score.veracity for each, score in scored if score.veracity}

        steps = (corpus.features(each, step) for each in test for step in range(len(each.windows)))
        p_steps = iter(expit(Logits.of(predictor.network, steps).rumor).tolist())
        histories = [[next(p_steps) for _ in each.windows] for each in test]
        bare = Logits.of(predictor.network, map(corpus.without_profiles, test))
        for model, probabilities in {
            OURS: [score.p_rumor for score in scores],
            SOURCE_ALONE: [history[0] for history in histories],
            NO_PROFILES: expit(bare.rumor).tolist(),
            ANY_STEP: list(map(max, histories)),
        }.items():
            self.calls[model] += [
                Call(p_rumor, cut, p_rumor >= threshold and each.about.may_alert)
                for each, p_rumor in zip(test, probabilities, strict=True)
            ]
        for kind in removal.KINDS:
            seed = bundle.settings.recipe.seed
            self.trials[kind] += removal.trials(predictor.network, corpus, scored, kind, seed)

    def verdict_measures(self) -> Measures:
        right = [each.label.veracity is verdict for each, verdict in self.verdicts.items()]
        return {"threads": len(right), "precision": share_of(right)}


def judge_unseen(trainer: Trainer, seeds: Sequence[int]) -> Unseen:
    """With a single event there is none to leave out, and the folds are random."""
    corpus = trainer.corpus
    by_event = event_folds(corpus.examples)
    tests = by_event if len(by_event) > 1 else random_folds(corpus.examples, seed=0)
    folds = [Fold(without(corpus.examples, test), test) for test in tests]
    for training, test in folds:
        if problem := shortage([each.label for each in training], trainer.plan.invented):
            left_out = test[0].event if len(by_event) > 1 else "one of five folds"
            raise HearsayError(f"without {left_out}, too few threads are left: {problem}")

    runs, stance_replies = [_Run() for _ in seeds], []
    for seed, run in zip(seeds, runs, strict=True):
        for number, (training, test) in enumerate(folds, 1):
            bundle = trainer.train(training, seed, f"Seed {seed}, fold {number} of {len(folds)}")
            stance_replies.append(bundle.settings.training.stance_replies)
            run.add(bundle, trainer.corpus_for(training), test, trainer.plan.device)

    threads = [each for test in tests for each in test]
    is_rumor = [each.label.is_rumor for each in threads]
    calls = {model: [run.calls[model] for run in runs] for model in runs[0].calls}
    calls |= {name: [baseline.detect(folds)] for name, baseline in baselines(corpus).items()}
    return Unseen(
        folds="events" if len(by_event) > 1 else "threads",
        threads=len(threads),
        rumors=sum(is_rumor),
        legs=[leg.name for leg in corpus.specs],
        stance_replies=min(stance_replies),
        invented_posts=len(trainer.data_split.invented),
        detection={model: judge_detection(threads, each) for model, each in calls.items()},
        veracity=_veracity(corpus, folds, runs),
        verdicts=summarize([run.verdict_measures() for run in runs]),
        removal={
            kind: summarize([removal.measure(run.trials[kind]) for run in runs])
            for kind in removal.KINDS
        },
        reliability=reliability(
            [call.p_rumor for run in runs for call in run.calls[OURS]], is_rumor * len(runs)
        ),
    )


def _veracity(corpus: Corpus, folds: Sequence[Fold], runs: Sequence[_Run]) -> dict[str, Judged]:
    """On the folds that have veracity labels on both sides."""
    labeled = [Fold(*([each for each in side if each.label.veracity] for side in f)) for f in folds]
    labeled = [fold for fold in labeled if all(fold)]
    if not (rumors := [each for fold in labeled for each in fold.test]):
        return {}
    guesses = {OURS: [[run.leanings[each] for each in rumors] for run in runs]}
    guesses |= {name: [baseline.verify(labeled)] for name, baseline in baselines(corpus).items()}
    return {model: judge_veracity(rumors, each) for model, each in guesses.items()}
