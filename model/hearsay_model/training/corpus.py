"""Labeled threads whose posts are measured once, for any number of fits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from hearsay_model.features.post_table import PostTable, specs_of
from hearsay_model.features.source_facts import SourceFacts, facts_of_sources
from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Features
from hearsay_model.text.stance import StanceModel
from hearsay_model.training.progress import Progress
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.labels import Label
from hearsay_shared.posts import Post
from hearsay_shared.scores import LegSpec
from hearsay_shared.threads import Window, scheduled_windows

NO_EVENT = "unnamed"
_POSTS_AT_ONCE = 4_000


@dataclass(frozen=True, eq=False)
class LabeledThread:
    """A thread's id, event and label."""

    thread_id: str
    event: str
    label: Label


@dataclass(frozen=True, eq=False)
class Example(LabeledThread):
    """A labeled thread whose posts are in a corpus."""

    facts: SourceFacts
    windows: Sequence[Window]
    """The thread at each step at which it is scored. The last is the final one."""
    rows: Sequence[NDArray[np.int32]]
    """Where each window's posts are in the table."""


@dataclass(frozen=True)
class Corpus:
    """The examples of a training, with a table of their posts' features."""

    examples: Sequence[Example]
    background: Sequence[Example]
    """Sources on other topics. They are kept apart, so that no fold is ever drawn from them."""
    traffic: Sequence[Example]
    """Ordinary threads, which only set the threshold. Their labels mean nothing."""
    specs: tuple[LegSpec, ...]
    posts: Sequence[Post]
    table: PostTable
    text_models: TextModels

    @classmethod
    def measure(
        cls,
        conversations: Sequence[Conversation],
        legs: Sequence[Leg],
        text_models: TextModels,
        progress: Progress,
        background: Sequence[Sequence[Conversation]] = (),
        traffic: Sequence[Conversation] = (),
        windows_of: Callable[[list[Post]], Iterable[Window]] = scheduled_windows,
    ) -> "Corpus":
        specs = specs_of(legs, text_models)
        posts: list[Post] = []
        groups, chunks = [], list[list[Post]]()
        ordinary = [replace(each, label=Label(is_rumor=False)) for each in traffic]
        for group in (conversations, *background, ordinary):
            first = len(posts)
            groups.append(_examples(group, windows_of, posts))
            # In chunks of their own, the invented posts' cached vectors serve any data set.
            chunks += chunked(posts[first:], _POSTS_AT_ONCE)

        progress.step("Computing features", len(posts))
        tables, facts = [], dict[str, SourceFacts]()
        for chunk in chunks:
            tables.append(PostTable.measure(legs, chunk, text_models))
            texts = [post.text for post in chunk if post.is_source]
            facts.update(zip(texts, facts_of_sources(texts, text_models.encoder), strict=True))
            progress.advance(len(chunk))
        examples, *others, sample = (
            [replace(each, facts=facts[each.windows[0][0].text]) for each in group]
            for group in groups
        )
        table = PostTable.join(tables)
        return cls(examples, list(chain(*others)), sample, specs, posts, table, text_models)

    def features(self, example: Example, step: int = -1) -> Features:
        return self.table.features(example.windows[step], example.rows[step], example.facts)

    def source_values(self, leg: Leg, examples: Sequence[Example]) -> NDArray[np.float32]:
        """Return the leg's row for each example's source."""
        rows = [each.rows[0][0] for each in examples]
        return self.table.matrices[leg.name].values[rows].astype(np.float32)

    def transplant(self, source: Example, host: Example, step: int) -> Features:
        """Return the host's window, with another source's words in place of its own."""
        features, own = self.features(host, step), self.features(source)
        for leg in self.table.legs:
            if not leg.can_be_missing:
                features.matrices[leg.name].values[0] = own.matrices[leg.name].values[0]
                features.matrices[leg.name].missing[0] = own.matrices[leg.name].missing[0]
        return features

    def without_profiles(self, example: Example) -> Features:
        """Return the final window, as a platform with no profiles would give it."""
        features = self.features(example)
        for leg in self.table.legs:
            features.matrices[leg.name].missing[:] |= leg.can_be_missing
        return features

    def with_stance(self, stance: StanceModel | None) -> "Corpus":
        text_models, legs = replace(self.text_models, stance=stance), self.table.legs
        again = PostTable.measure([leg for leg in legs if leg.uses_stance], self.posts, text_models)
        table = PostTable(legs, self.table.matrices | again.matrices)
        return replace(self, text_models=text_models, table=table)

    def with_legs(self, names: Sequence[str]) -> "Corpus":
        legs = [leg for leg in self.table.legs if leg.name in names]
        specs = tuple(spec for spec in self.specs if spec.name in names)
        return replace(self, specs=specs, table=PostTable(legs, self.table.matrices))


def _examples(
    conversations: Sequence[Conversation],
    windows_of: Callable[[list[Post]], Iterable[Window]],
    posts: list[Post],
) -> list[Example]:
    """Return the examples, as yet without facts, and append their windows' posts to `posts`."""
    examples = []
    for each in conversations:
        if not each.label or not (windows := list(windows_of(each.posts))):
            continue
        distinct = {post.id: post for window in windows for post in window}
        places = {post_id: place for place, post_id in enumerate(distinct, len(posts))}
        posts += distinct.values()
        rows = [np.array([places[post.id] for post in window], np.int32) for window in windows]
        event = each.event or NO_EVENT
        examples.append(Example(each.thread_id, event, each.label, SourceFacts(""), windows, rows))
    return examples
