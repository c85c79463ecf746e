"""PHEME's events and labels, in either public release.

A thread lies at `<event>[-all-rnr-threads]/{rumours,non-rumours}/<thread>`.
"""

from typing import NamedTuple

from hearsay_shared.datasets.file_tree import Parts
from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.fields import JsonObject, text_of
from hearsay_shared.labels import Label, Veracity

NAME = "pheme"
_IS_RUMOR_BY_FOLDER = {"rumours": True, "non-rumours": False}
_IS_RUMOR_BY_ANNOTATION = {"rumour": True, "nonrumour": False}


class Annotation(NamedTuple):
    """The labels in a thread's `annotation.json`."""

    is_rumor: bool | None = None
    veracity: Veracity | None = None
    claim: str | None = None


def read_annotation(record: JsonObject) -> Annotation:
    """Read an annotation, whose flags come as numbers or as text. `true` can be absent."""
    is_rumor = _IS_RUMOR_BY_ANNOTATION.get(str(record.get("is_rumour")))
    if "misinformation" not in record and "true" not in record:
        return Annotation(is_rumor)
    false, true = (record.get(flag) in (1, "1") for flag in ("misinformation", "true"))
    if false and true:
        raise BadRecordError("the annotation calls the rumor both true and misinformation")
    veracity = Veracity.FALSE if false else Veracity.TRUE if true else Veracity.UNVERIFIED
    return Annotation(is_rumor, veracity, text_of(record.get("category")))


def event_of(folder: Parts) -> str | None:
    in_event = len(folder) > 2 and folder[-2] in _IS_RUMOR_BY_FOLDER
    return folder[-3].removesuffix("-all-rnr-threads") if in_event else None


def label_of(folder: Parts, annotation: Annotation) -> Label | None:
    """Return the thread's label. Where the folder and the annotation disagree, the folder wins."""
    is_rumor = _IS_RUMOR_BY_FOLDER.get(folder[-2] if len(folder) > 1 else "", annotation.is_rumor)
    return None if is_rumor is None else Label(is_rumor, annotation.veracity if is_rumor else None)
