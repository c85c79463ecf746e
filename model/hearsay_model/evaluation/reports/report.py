"""An evaluation as a folder: a report in Markdown, its plots, and the same figures as JSON."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from hearsay_model.evaluation import JSON_FILE, REPORT_FILE
from hearsay_model.evaluation.cross_validation import OURS
from hearsay_model.evaluation.measures import BINS
from hearsay_model.evaluation.reports import markdown, plots
from hearsay_model.evaluation.reports.checks import checks_headlines, checks_section
from hearsay_model.evaluation.reports.markdown import TITLES, escape, figure, pooled, table
from hearsay_model.evaluation.reports.paper import paper_section
from hearsay_model.evaluation.results import Comparison, CrossValidation, Report, Summary

_MEASURES = (
    "Macro-F1 divides the threads at the probability that did best on the model's own held-out "
    f"folds, or at 50% for a baseline. ECE is the expected calibration error over {BINS} bins. "
    "Precision, recall and false alarms (the share of non-rumors that alert) are at the model's "
    "threshold."
)


def write_report(report: Report, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    (out / JSON_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    (out / REPORT_FILE).write_text("\n\n".join(_blocks(report, out)) + "\n", encoding="utf-8")


def headlines(report: Report) -> Iterator[str]:
    """Yield the main figures, one to a line, in plain text."""
    if unseen := report.unseen:
        folds = "unseen events" if unseen.folds == "events" else "random folds of one event"
        yield f"Rumor or not, on {folds}: {_line(unseen.detection[OURS].pooled)}"
        if unseen.veracity:
            yield f"Veracity, on {folds}: {_line(unseen.veracity[OURS].pooled)}"
    if paper := report.paper:
        tables = {
            "random folds": paper.random_folds,
            "RumourEval's test set": paper.rumoureval,
            "RumourEval's random folds": paper.rumoureval_random_folds,
        }
        for name, found in tables.items():
            if not found:
                continue
            for network, published in found.published.items():
                ours = _line(found.models[network].pooled)
                yield f"{network}, on {name}: {ours} (the paper: {figure(published['macro_f1'])})"
    if comparison := report.comparison:
        for name, performance in comparison.detection.items():
            yield f"{name}, on {comparison.threads:,} labeled threads: {_line(performance.pooled)}"
        if comparison.seen_events:
            events = ", ".join(comparison.seen_events)
            yield f"A model was trained on other threads of {events}, which flatters it."
    for name, checks in report.checks.items():
        prefix = f"{name}: " if len(report.checks) > 1 else ""
        yield from (prefix + line for line in checks_headlines(checks))
    yield from report.notes


def _line(summary: Summary) -> str:
    shown = ("macro_f1", "auc", "accuracy", "precision", "recall")
    found = [f"{TITLES[name]} {figure(summary[name])}" for name in shown if summary.get(name)]
    return ", ".join(found) or f"False alarms {figure(summary['false_alarms'])}"


def _blocks(report: Report, out: Path) -> Iterator[str]:
    yield f"# Evaluation on {escape(report.data)}"
    yield "\n".join(f"- {escape(line)}" for line in headlines(report))
    if len(report.seeds) > 1:
        yield f"A figure is the mean of {len(report.seeds)} seeds, ± their standard deviation."
    if report.unseen:
        yield from _cross_validation(report.unseen, out)
    if report.paper:
        yield from paper_section(report.paper, out)
    if report.comparison:
        yield from _comparison(report.comparison)
    for name, checks in report.checks.items():
        yield from checks_section(name, checks)


def _cross_validation(found: CrossValidation, out: Path) -> Iterator[str]:
    if found.folds == "events":
        yield "## Hearsay on unseen events"
        yield (
            "Each event is tested with a model that was trained and calibrated on the others "
            "alone. All share one encoder, which learned no rumor label of these threads. The "
            "predictions are then pooled."
        )
    else:
        yield "## Hearsay on random folds"
        yield "The data has one event, so none can be left out. Expect less on a new event."
    yield (
        f"{found.threads:,} threads, {found.rumors:,} of them rumors. The legs: "
        f"{escape(', '.join(found.legs))}. Each model also learned from {found.invented_posts:,} "
        f"invented posts and at least {found.stance_replies:,} replies with a stance label. "
        "The baselines read the source alone; the probe is a logistic regression on its vector."
    )
    yield "### Rumor or not"
    yield pooled(found.detection)
    yield _MEASURES
    yield markdown.summaries("Hearsay by event", found.detection[OURS].events)
    yield markdown.f1_by_event(found.detection)
    plots.plot_reliability(found.reliability, out / "reliability.png")
    yield "![The share of rumors against the probability given](reliability.png)"
    if found.veracity:
        yield "### True, false or unverified"
        yield pooled(found.veracity)
        yield markdown.f1_by_event(found.veracity)
        stated, right = _count(found.stated_veracity), found.stated_veracity["precision"]
        outcome = f", with a precision of {figure(right)}" if right else ""
        yield f'Threads with a stated veracity other than "undetermined": {stated}{outcome}.'
    yield "### Do the effects mean something?"
    yield (
        "In each thread we take out the three parts with the largest effects, or three at random, "
        "and give the mean distance that the log-odds moved. The sign agrees if taking out the "
        "top part alone moves the log-odds against its effect."
    )
    measures = ("largest", "at_random", "ratio", "sign_agreement")
    rows = ([name, _count(each), *map(each.get, measures)] for name, each in found.removal.items())
    yield table(["Parts", "Threads", "Largest", "At random", "Ratio", "Sign agrees"], rows)


def _count(summary: Summary) -> str:
    return f"{threads.mean:,.0f}" if (threads := summary["threads"]) else "0"


def _comparison(found: Comparison) -> Iterator[str]:
    yield "## Bundles on the same threads"
    yield (
        f"{found.threads:,} threads, {found.rumors:,} of them rumors. Another {found.trained_on:,} "
        "are left out, since a model was trained on them."
    )
    yield pooled(found.detection)
    yield _MEASURES
    for name, differences in found.differences.items():
        rows = (
            [TITLES[measure], f"{each.value:+.3f}", f"{each.low:+.3f} to {each.high:+.3f}"]
            for measure, each in differences.items()
        )
        yield table([f"{name} less the first", "Difference", "95% interval"], rows)
    if found.differences:
        yield "The intervals resample threads. Threads share claims, so the true ones are wider."
    for name, performance in found.detection.items():
        yield markdown.summaries(f"{name} by event", performance.events)
    if found.veracity:
        yield "### True, false or unverified"
        yield pooled(found.veracity)
