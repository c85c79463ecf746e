"""The part of the report that sets our figures beside the paper's."""

from collections.abc import Iterator
from pathlib import Path

from hearsay_model.evaluation.reports import plots
from hearsay_model.evaluation.reports.markdown import escape, f1_by_event, pooled, table
from hearsay_model.evaluation.results import Paper, PaperTable


def paper_section(paper: Paper, out: Path) -> Iterator[str]:
    yield "## The paper's networks"
    yield "Chen, Wang and Subbalakshmi (2020) class known rumors as true, false or unverified."
    if found := paper.random_folds:
        yield "### Table 2: five random folds"
        yield (
            f"{_size(found)} Random folds put threads about one claim on both sides, so a model "
            "can learn the answer by heart. These figures say nothing of a new event."
        )
        yield _beside_the_paper(found)
        yield f1_by_event(found.models)
    if found := paper.unseen_events:
        yield "### Table 2, leaving one event out"
        yield "The same networks, each tested on an event that it never saw, and then pooled."
        yield pooled(found.models)
        yield f1_by_event(found.models)
    if found := paper.rumoureval:
        yield "### Table 3: RumourEval 2019's official test set"
        yield (
            f"{_size(found)} Training takes the official training and development sets. "
            "With so few threads, a difference of 0.05 can be chance."
        )
        yield _beside_the_paper(found)
    if found := paper.rumoureval_random_folds:
        yield "### Table 3: five random folds"
        yield (
            f"{_size(found)} The paper's section 4.1 describes this split, and does not say "
            "whether it holds for RumourEval. It too puts one claim on both sides."
        )
        yield _beside_the_paper(found)
    yield from _influence(paper, out)
    yield from _differences(paper)


def _size(found: PaperTable) -> str:
    return f"{found.threads:,} rumors under test, each cut to its first {found.posts_read} posts."


def _beside_the_paper(found: PaperTable) -> str:
    rows = []
    for name, performance in found.models.items():
        both = performance.pooled, found.published.get(name, {})
        rows.append([name, *(each.get(key) for key in ("macro_f1", "accuracy") for each in both)])
    return table(["Model", "Macro-F1", "Paper", "Accuracy", "Paper"], rows)


def _influence(paper: Paper, out: Path) -> Iterator[str]:
    yield "### Influence scores"
    yield (
        "The share of the unified network's decisions in which a leg or a feature had the most "
        "attention, over all folds and seeds. The rows of missed classes together add up to 1. "
        "Within a leg, the favorite feature can change from seed to seed, so read little into it."
    )
    tables = {"random folds": paper.random_folds, "RumourEval": paper.rumoureval}
    for number, (name, found) in enumerate(tables.items(), 3):
        if found:
            header = [f"Decision, {name}", *found.influence.within_legs]
            between = found.influence.between_legs
            yield table(header, [[decision, *legs.values()] for decision, legs in between.items()])
            plots.plot_influence(found.influence, out / f"figure-{number}.png")
            yield f"![Figure {number}: influence scores on {name}](figure-{number}.png)"
    if case := paper.random_folds and paper.random_folds.case:
        shares = ", ".join(f"{leg} {share:.2f}" for leg, share in case.legs.items())
        yield (
            f"One case: thread {escape(case.thread_id)}, rightly classed as {case.veracity}. "
            f"The attention to its legs was {shares}."
        )
        for number, (leg, attention) in enumerate(case.features.items(), 5):
            plots.plot_case(attention, f"The {leg} leg in one thread", out / f"figure-{number}.png")
            yield f"![Figure {number}: the {leg} features of that thread](figure-{number}.png)"


def _differences(paper: Paper) -> Iterator[str]:
    recipe, network = paper.recipe, paper.network
    yield "### Where our setup differs"
    yield (
        f"- The encoder is {escape(paper.encoder.name)}, on every post, without links and "
        "mentions. The paper uses the Universal Sentence Encoder itself.\n"
        f"- The paper gives {network.layers} layers and SGD with momentum, and no other setting. "
        f"Ours: width {network.width}, {network.heads} heads, {recipe.epochs} epochs, batches "
        f"of {recipe.batch_size}, a cosine decay from a rate of {recipe.learning_rate}, and "
        "no early stopping.\n"
        "- Classes weigh the same in the loss, and so do the events within a class.\n"
        "- Inputs are standard scores. Content passes only through linear maps, and positions "
        "only steer the attention. A short thread is masked, and not padded with empty posts.\n"
        "- The handcrafted and user legs have one token for each feature, which figures 5 and 6 "
        "imply, made of the source's value and the replies' mean.\n"
        "- The paper names 15 of its 27 tags, and we chose the rest. They come from TextBlob's "
        "lexicon tagger, and the word norms are predicted from the Glasgow Norms.\n"
        "- Predictions are pooled over the folds before they are scored. The paper does not say "
        "how it averages F1, nor which threads of RumourEval it tests on."
    )
