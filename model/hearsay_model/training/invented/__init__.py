"""Invented posts on many topics, written and labeled by a language model.

PHEME's events are all violent breaking news. These show the same acts, passing on a claim and
merely talking about one, on other subjects. They are for training, and never in a test fold.
"""

import csv
from pathlib import Path

from hearsay_shared.datasets.dataset import Conversation, Label
from hearsay_shared.posts import EARLIEST, Post


def read_invented() -> list[Conversation]:
    """Each is a source with no profile and no reply. Its event is its topic."""
    conversations = []
    for file in sorted(Path(__file__).parent.glob("*.tsv")):
        with file.open(encoding="utf-8", newline="") as lines:
            rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
            for number, row in enumerate(rows):
                name = f"invented-{file.stem}-{number}"
                source = Post(name, name, row["text"], EARLIEST)
                label = Label(is_rumor=row["label"] == "rumor")
                conversations.append(Conversation(name, file.stem, [source], label))
    return conversations
