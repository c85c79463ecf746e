"""The two evaluations: of training on some data, and of bundles that are trained already."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from hearsay_model.bundle import Bundle
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.evaluation.checks import check
from hearsay_model.evaluation.compare import compare
from hearsay_model.evaluation.cross_validation import cross_validate
from hearsay_model.evaluation.paper import reproduce
from hearsay_model.evaluation.results import Report
from hearsay_model.offline import Model
from hearsay_model.training.checkpoints import Checkpoints
from hearsay_model.training.data_split import shortage
from hearsay_model.training.encoder.labeled_texts import LabeledText
from hearsay_model.training.plan import Plan, TrainingInput, labeled
from hearsay_model.training.progress import Progress
from hearsay_model.training.trainer import Trainer
from hearsay_shared.datasets.dataset import Dataset
from hearsay_shared.datasets.reader import combine
from hearsay_shared.errors import HearsayError
from hearsay_shared.scores import Score


def evaluate_training(
    data: TrainingInput,
    plan: Plan,
    seeds: Sequence[int],
    checkpoints: Checkpoints,
    progress: Progress,
    ours: bool,
    paper_encoder: str | None,
) -> Report:
    """Run whichever parts the data allows. With no `paper_encoder`, skip the paper's networks."""
    report = Report(data.name, list(seeds))
    if paper_encoder:
        started = time.monotonic()
        report.paper = paper = reproduce(data, plan, paper_encoder, seeds, progress)
        report.seconds["paper"] = time.monotonic() - started
        if not (paper and paper.random_folds):
            report.notes.append("The paper's table 2 needs five or more rumors with a veracity.")
        if not (paper and paper.rumoureval):
            report.notes.append("The paper's table 3 needs RumourEval 2019, with its key files.")
    problem = shortage(data.threads, plan.invented)
    if ours and not problem:
        started = time.monotonic()
        report.unseen = cross_validate(Trainer(data, plan, checkpoints, progress), seeds)
        report.seconds["hearsay"] = time.monotonic() - started
    elif ours:
        report.notes.append(f"Rumor or not is not tested: {problem}.")
    if not (report.unseen or report.paper):
        raise HearsayError(f"the data has too few labels to evaluate. {' '.join(report.notes)}")
    return report


def evaluate_bundles(
    datasets: Sequence[Dataset], bundles: Mapping[str, Bundle], device: str, progress: Progress
) -> Report:
    """Test the bundles on the threads that neither a network nor an encoder of theirs learned."""
    files = {t.thread_id: t.origin or each.name for each in datasets for t in each.conversations}
    # A text that has only a stance is a reply, and not a thread.
    everything = combine(datasets).conversations
    unseen = threads = [t for t in everything if t.source and (t.label or not t.stances)]
    for bundle in bundles.values():
        training, learned = bundle.settings.training, EncoderWeights.of(bundle).learned()
        unseen = [each for each in unseen if not training.includes(each.thread_id)]
        unseen = [each for each in unseen if not LabeledText.of_source(each).is_in(learned)]
    if threads and not unseen:
        raise HearsayError(
            "every labeled thread was in a model's training data; "
            "train with --hold-out, or give other threads"
        )
    named = {f"{name} ({bundle.version})": bundle for name, bundle in bundles.items()}
    report = Report("+".join(each.name for each in datasets), seeds=[])
    scores: dict[str, list[Score]] = {name: [] for name in named}
    for name, bundle in named.items():
        progress.step(f"Scoring with model {bundle.version}", len(unseen))
        model, by_file = Model(bundle, device), defaultdict(list)
        for thread, score in zip(unseen, model.stream(t.posts for t in unseen), strict=True):
            scores[name].append(brief := replace(score, features=[], posts=[]))
            by_file[files[thread.thread_id]].append((thread, brief))
            progress.advance()
        progress.step(f"Checking model {bundle.version}")
        report.checks[name] = check(model, dict(sorted(by_file.items())), datasets)
    trained_on = len(labeled(threads)) - len(labeled(unseen))
    report.comparison = compare(named, unseen, scores, trained_on)
    return report
