"""Invented stories that no training set holds, each put in five ways by a language model."""

from pathlib import Path

from hearsay_model.evaluation.measures import mean_of
from hearsay_model.evaluation.results import Measures
from hearsay_model.offline import Model
from hearsay_model.training.invented import read_tsv

RUMORS, OTHERS = ("hedged", "falsehood"), ("confirmed", "debunk", "joke")


def read_stories() -> list[tuple[str, str]]:
    """Return each post's form and text."""
    return [(row["form"], row["text"]) for row in read_tsv(Path(__file__).with_suffix(".tsv"))]


def measure_stories(model: Model) -> Measures:
    """Return the share that alerts of each form, of all `rumors`, and of all `others`."""
    forms, texts = zip(*read_stories(), strict=True)
    alerts = list(zip(forms, map(model.alerts_on, model.score(texts)), strict=True))
    groups = {"rumors": RUMORS, "others": OTHERS} | {form: (form,) for form in RUMORS + OTHERS}
    return {
        name: mean_of([alert for form, alert in alerts if form in members])
        for name, members in groups.items()
    }
