"""Invented posts on many topics, written and labeled by a language model.

The `stories_*` files tell each story as a rumor, a falsehood, a confirmed report, a debunk and a
joke, so that the encoder learns the act and not the topic. All are for training, and never tested.
"""

import csv
from pathlib import Path

from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.formats.table.texts import TOP_SCORE
from hearsay_shared.labels import Kind, Label
from hearsay_shared.posts import EARLIEST, Post


def read_invented() -> list[Conversation]:
    """Return the invented posts as threads of one post, with the topic as the event."""
    conversations = []
    for file in sorted(Path(__file__).parent.glob("*.tsv")):
        for number, row in enumerate(read_tsv(file)):
            name, chance = f"invented-{file.stem}-{number}", int(row["score"]) / TOP_SCORE
            source = Post(name, name, row["text"], EARLIEST)
            label = Label(chance > 0.5, kind=Kind(row["kind"]), chance=chance)
            conversations.append(Conversation(name, file.stem, [source], label))
    return conversations


def read_tsv(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
