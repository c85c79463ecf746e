"""The paper's section 4.4: which leg, and which token within a leg, had the most attention."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hearsay_model.evaluation.results import CaseStudy, Influence
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.logits import outputs
from hearsay_shared.labels import Veracity
from hearsay_shared.scores import LegSpec

_POSTS = ("source", "a reply")
_PAPERS_CASE = ("ferguson", Veracity.TRUE)


class Decision(NamedTuple):
    """A network's guess of one rumor's veracity, with its attention to legs and their tokens."""

    example: Example
    guess: Veracity
    legs: dict[str, float]
    tokens: dict[str, list[float]]

    @property
    def right(self) -> bool:
        return self.guess is self.example.label.veracity


def decide(network: UnifiedNetwork, corpus: Corpus, test: Sequence[Example]) -> Iterator[Decision]:
    remaining = iter(test)
    for output in outputs(network, map(corpus.features, test)):
        for row, guess in enumerate(output.veracity.argmax(1).tolist()):
            legs = dict(zip(network.legs, output.leg_attention[row].tolist(), strict=True))
            tokens = {leg: shares[row].tolist() for leg, shares in output.token_attention.items()}
            yield Decision(next(remaining), list(Veracity)[guess], legs, tokens)


def influence(decisions: Sequence[Decision], legs: Sequence[LegSpec]) -> Influence:
    """Return the influence scores. As in the paper, all wrong decisions share one denominator."""
    right = [each for each in decisions if each.right]
    wrong = [each for each in decisions if not each.right]
    names = [leg.name for leg in legs]
    between = {"right": _shares(map(_top_leg, right), names, len(right))}
    for veracity in Veracity:
        missed = (each for each in wrong if each.example.label.veracity is veracity)
        between[f"{veracity}, missed"] = _shares(map(_top_leg, missed), names, len(wrong))
    within = {
        leg.name: {
            outcome: _shares((_top_token(each, leg) for each in group), _tokens(leg), len(group))
            for outcome, group in (("right", right), ("wrong", wrong))
        }
        for leg in legs
    }
    return Influence(between, within)


def case_study(decisions: Sequence[Decision], legs: Sequence[LegSpec]) -> CaseStudy | None:
    """Return the first right decision. Like the paper, prefer a true rumor of Ferguson."""
    if not (right := [each for each in decisions if each.right]):
        return None
    chosen = min(right, key=lambda each: (each.example.event, each.guess) != _PAPERS_CASE)
    features = {
        leg.name: dict(zip(_tokens(leg), chosen.tokens[leg.name], strict=True))
        for leg in legs
        if leg.features
    }
    return CaseStudy(chosen.example.thread_id, chosen.guess, chosen.legs, features)


def _tokens(leg: LegSpec) -> Sequence[str]:
    return [feature.name for feature in leg.features] or _POSTS


def _top_leg(decision: Decision) -> str:
    return max(decision.legs, key=decision.legs.__getitem__)


def _top_token(decision: Decision, leg: LegSpec) -> str:
    weights, names = decision.tokens[leg.name], _tokens(leg)
    return names[min(weights.index(max(weights)), len(names) - 1)]


def _shares(winners: Iterable[str], names: Sequence[str], total: int) -> dict[str, float]:
    counts = Counter(winners)
    return {name: counts[name] / max(total, 1) for name in names}
