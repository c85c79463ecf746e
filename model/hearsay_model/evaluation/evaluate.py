"""Run whichever parts of an evaluation the data allows."""

import time
from collections.abc import Mapping, Sequence

from hearsay_model.bundle import Bundle
from hearsay_model.evaluation.compare import compare
from hearsay_model.evaluation.paper import reproduce
from hearsay_model.evaluation.results import Report
from hearsay_model.evaluation.unseen import judge_unseen
from hearsay_model.training.plan import PAPER_ENCODER, Material, Plan
from hearsay_model.training.progress import Progress
from hearsay_model.training.trainer import Trainer, has_both_classes
from hearsay_shared.errors import HearsayError


def evaluate_training(
    material: Material,
    plan: Plan,
    seeds: Sequence[int],
    progress: Progress,
    ours: bool = True,
    paper_encoder: str | None = PAPER_ENCODER,
) -> Report:
    """With no `paper_encoder`, leave out the paper's networks."""
    report = Report(material.name, list(seeds))
    if paper_encoder:
        started = time.monotonic()
        report.paper = paper = reproduce(material, plan, paper_encoder, seeds, progress)
        report.seconds["paper"] = time.monotonic() - started
        if not (paper and paper.random_folds):
            report.notes.append("The paper's table 2 needs five or more rumors with a veracity.")
        if not (paper and paper.rumoureval):
            report.notes.append("The paper's table 3 needs RumourEval 2019, with its key files.")
    if ours and has_both_classes([each.label for each in material.threads]):
        started = time.monotonic()
        report.unseen = judge_unseen(Trainer(material, plan, progress), seeds, plan.device)
        report.seconds["hearsay"] = time.monotonic() - started
    elif ours:
        report.notes.append("Judging rumor or not needs both rumors and non-rumors.")
    if not (report.unseen or report.paper):
        raise HearsayError(f"the data has too few labels to evaluate. {' '.join(report.notes)}")
    return report


def evaluate_bundles(
    material: Material, bundles: Mapping[str, Bundle], device: str, progress: Progress
) -> Report:
    threads = {each.thread_id: each for each in (*material.rumoureval, *material.threads)}
    if not threads:
        raise HearsayError("the data has no labeled thread to judge a model on")
    named = {f"{name} ({bundle.version})": bundle for name, bundle in bundles.items()}
    comparison = compare(named, list(threads.values()), device, progress)
    return Report(material.name, seeds=[], comparison=comparison)
