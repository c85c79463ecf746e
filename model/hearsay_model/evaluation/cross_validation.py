"""The cross-validation of Hearsay's own configuration, with a whole training for each fold."""

from collections import defaultdict
from collections.abc import Sequence

from scipy.special import expit

from hearsay_model.bundle import Bundle
from hearsay_model.evaluation import removal
from hearsay_model.evaluation.baselines import Guesses, baselines, veracity_beside_baselines
from hearsay_model.evaluation.measures import (
    Prediction,
    detection_performance,
    mean_of,
    reliability,
)
from hearsay_model.evaluation.results import CrossValidation, Performance, summarize
from hearsay_model.predict import Predictor
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.data_split import shortage
from hearsay_model.training.folds import Fold, choose_folds
from hearsay_model.training.logits import RUMOR, logits_of, score_histories
from hearsay_model.training.trainer import Trainer
from hearsay_shared.errors import HearsayError

OURS = "Hearsay"


class _Run:
    """One seed's findings, in the order of the folds' test threads."""

    def __init__(self) -> None:
        self.predictions: dict[str, list[Prediction]] = defaultdict(list)
        self.leanings: Guesses = {}
        self.stated_right: list[bool] = []
        self.shifts: dict[str, list[removal.Shift]] = defaultdict(list)

    def add(self, bundle: Bundle, corpus: Corpus, test: Sequence[Example], device: str) -> None:
        predictor, settings = Predictor(bundle, device), bundle.settings
        network, cut, seed = predictor.network, settings.calibration.cut, settings.recipe.seed
        scores = dict(zip(test, predictor.predict([*map(corpus.features, test)]), strict=True))
        for example, score in scores.items():
            self.leanings[example] = score.leaning
            if score.veracity:
                self.stated_right.append(score.veracity is example.label.veracity)
        histories = score_histories(network, corpus, test)
        bare = logits_of(network, map(corpus.without_profiles, test))[:, RUMOR]
        for model, probabilities in {
            OURS: [score.p_rumor for score in scores.values()],
            f"{OURS}, source alone": [history[0] for history in histories],
            f"{OURS}, no profiles": expit(bare).tolist(),
            f"{OURS}, highest score at any step": list(map(max, histories)),
        }.items():
            self.predictions[model] += [
                Prediction(p_rumor, cut, p_rumor >= settings.threshold and each.facts.may_alert)
                for each, p_rumor in zip(test, probabilities, strict=True)
            ]
        for group in removal.GROUPS:
            self.shifts[group] += removal.shifts(network, corpus, scores, group, seed)


def cross_validate(trainer: Trainer, seeds: Sequence[int]) -> CrossValidation:
    """Train and test a bundle for each seed and fold. Raise HearsayError if a fold lacks data."""
    corpus = trainer.corpus
    held_out, folds = choose_folds(corpus.examples, seed=0)
    for training, test in folds:
        if problem := shortage(training, trainer.plan.invented):
            left_out = test[0].event if held_out == "events" else "one of five folds"
            raise HearsayError(f"without {left_out}, too few threads are left: {problem}")

    runs, stance_replies = [_Run() for _ in seeds], []
    for seed, run in zip(seeds, runs, strict=True):
        for number, (training, test) in enumerate(folds, 1):
            bundle = trainer.train(training, seed, f"Seed {seed}, fold {number} of {len(folds)}")
            stance_replies.append(bundle.settings.training.stance_replies)
            run.add(bundle, trainer.corpus_for(training), test, trainer.plan.device)

    threads = [each for fold in folds for each in fold.test]
    is_rumor = [each.label.is_rumor for each in threads]
    models = {model: [run.predictions[model] for run in runs] for model in runs[0].predictions}
    models |= {name: [list(each.detect(folds))] for name, each in baselines(corpus).items()}
    ours = [each.p_rumor for run in models[OURS] for each in run]
    stated = [run.stated_right for run in runs]
    return CrossValidation(
        folds=held_out,
        threads=len(threads),
        rumors=sum(is_rumor),
        legs=[leg.name for leg in corpus.specs],
        stance_replies=min(stance_replies),
        invented_posts=len(trainer.split.invented),
        detection={model: detection_performance(threads, each) for model, each in models.items()},
        veracity=_veracity(corpus, folds, [run.leanings for run in runs]),
        stated_veracity=summarize([{"threads": len(s), "precision": mean_of(s)} for s in stated]),
        removal={
            group: summarize([removal.measure(run.shifts[group]) for run in runs])
            for group in removal.GROUPS
        },
        reliability=reliability(ours, is_rumor * len(runs)),
    )


def _veracity(corpus: Corpus, folds: Sequence[Fold], ours: list[Guesses]) -> dict[str, Performance]:
    """Measure the guesses of veracity, on the folds that have such labels on both sides."""
    labeled = [Fold(*([each for each in side if each.label.veracity] for side in f)) for f in folds]
    labeled = [fold for fold in labeled if all(fold)]
    return veracity_beside_baselines(corpus, {OURS: ours}, [labeled]) if labeled else {}
