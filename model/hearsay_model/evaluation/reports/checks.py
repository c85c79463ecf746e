"""The part of a report about one trained bundle."""

from collections.abc import Iterator

from hearsay_model.evaluation.reports.markdown import escape, figure, table
from hearsay_model.evaluation.results import BundleChecks
from hearsay_model.evaluation.stories import OTHERS, RUMORS
from hearsay_shared.labels import Kind


def checks_headlines(found: BundleChecks) -> Iterator[str]:
    if found.held_out_auc is not None:
        yield f"Held-out {found.held_out}, as its training found: AUC {figure(found.held_out_auc)}"
    for name, each in found.files.items():
        parts = [f"AUC {figure(each['auc'])}"] if each["auc"] is not None else []
        if each["recall"] is not None:
            parts.append(f"{_percent(each['recall'])} of rumors alert")
        parts.append(f"{_percent(each['alerts'])} of all {each['threads']:,} threads alert")
        yield f"{name}: {', '.join(parts)}"
    if kinds := found.kinds:
        yield f"Kinds of {kinds['sources']:,} sources: macro-F1 {figure(kinds['macro_f1'])}"
    for name, each in found.denials.items():
        yield f"Denials in {name}: average precision {figure(each['precision'])}"
    yield (
        f"Invented stories: {_percent(found.stories['rumors'])} of rumors alert, "
        f"and {_percent(found.stories['others'])} of the rest"
    )
    if quotes := found.quotes:
        yield (
            f"Taking out the quoted words lowers the log-odds by {quotes['quoted']:.2f}, "
            f"and as many other words by {quotes['at_random']:.2f}"
        )
    yield f"A score moves by at most {found.batch_difference:.5f} with its batch"


def checks_section(name: str, found: BundleChecks) -> Iterator[str]:
    yield f"## {escape(name)} at its own threshold"
    shares = ("recall", "false_alarms", "alerts")
    yield table(
        ["File", "Threads", "AUC", "Rumors that alert", "Non-rumors that alert", "All that alert"],
        [
            [file, each["threads"], each["auc"], *(_percent(each[key]) for key in shares)]
            for file, each in found.files.items()
        ],
    )
    if kinds := found.kinds:
        yield table(["Kind", "F1"], [[kind, kinds[kind]] for kind in Kind if kind in kinds])
    if found.denials:
        rows = ([group, *each.values()] for group, each in found.denials.items())
        yield table(["Denials in", "Replies", "Denials", "Average precision"], rows)
    yield "A language model invented these stories for this test, and put each in five ways."
    yield table(["Form", "Alerts"], [[f, _percent(found.stories[f])] for f in RUMORS + OTHERS])
    if quotes := found.quotes:
        yield (
            f"In {quotes['texts']:,} sources that alert, taking out the words that the reasons "
            f"quote lowered the score in {_percent(quotes['lowered'])}."
        )


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
