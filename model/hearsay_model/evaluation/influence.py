"""The paper's section 4.4: which leg, and which token within a leg, had the most attention."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from hearsay_model.evaluation.results import Case, Influence
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.logits import outputs
from hearsay_shared.labels import Veracity
from hearsay_shared.scores import LegSpec

RIGHT, WRONG = "right", "wrong"
_POSTS = ("source", "a reply")


@dataclass(frozen=True)
class Decision:
    example: Example
    guess: Veracity
    legs: dict[str, float]
    """Attention, by leg."""
    tokens: dict[str, list[float]]
    """Attention within each leg."""

    @property
    def right(self) -> bool:
        return self.guess is self.example.label.veracity


def decide(
    network: UnifiedNetwork, corpus: Corpus, examples: Sequence[Example]
) -> Iterator[Decision]:
    remaining = iter(examples)
    for output in outputs(network, map(corpus.features, examples)):
        for row, guess in enumerate(output.veracity.argmax(1).tolist()):
            yield Decision(
                next(remaining),
                list(Veracity)[guess],
                dict(zip(network.legs, output.leg_attention[row].tolist(), strict=True)),
                {leg: weights[row].tolist() for leg, weights in output.token_attention.items()},
            )


def influence(decisions: Sequence[Decision], legs: Sequence[LegSpec]) -> Influence:
    """As in the paper, the three kinds of wrong decision share one denominator."""
    right = [each for each in decisions if each.right]
    wrong = [each for each in decisions if not each.right]
    names = [leg.name for leg in legs]
    between = {RIGHT: _shares(map(_top_leg, right), names, len(right))}
    for veracity in Veracity:
        missed = (each for each in wrong if each.example.label.veracity is veracity)
        between[f"{veracity}, missed"] = _shares(map(_top_leg, missed), names, len(wrong))
    within = {
        leg.name: {
            outcome: _shares((_top_token(each, leg) for each in group), _tokens(leg), len(group))
            for outcome, group in ((RIGHT, right), (WRONG, wrong))
        }
        for leg in legs
    }
    return Influence(between, within)


def case(decisions: Sequence[Decision], legs: Sequence[LegSpec]) -> Case | None:
    """The first right decision; like the paper's, on a true rumor of Ferguson if there is one."""
    chosen = min(
        (each for each in decisions if each.right),
        key=lambda each: (each.example.event, each.guess) != ("ferguson", Veracity.TRUE),
        default=None,
    )
    if chosen is None:
        return None
    features = {
        leg.name: dict(zip(_tokens(leg), chosen.tokens[leg.name], strict=True))
        for leg in legs
        if leg.features
    }
    return Case(chosen.example.thread_id, chosen.guess, chosen.legs, features)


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
