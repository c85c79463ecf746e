"""Tables 2 and 3 of Chen, Wang and Subbalakshmi (2020), in the configuration of section 4.1."""

import statistics
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from hearsay_model.bundle import NetworkSettings, Recipe, Replies
from hearsay_model.devices import pick_device
from hearsay_model.encoder.encoder import Encoder
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.evaluation.baselines import Fold, baselines
from hearsay_model.evaluation.influence import Decision, case, decide, influence
from hearsay_model.evaluation.measures import judge_veracity
from hearsay_model.evaluation.results import Measures, Paper, PaperTable
from hearsay_model.legs import choose_legs
from hearsay_model.legs.leg import TextModels
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.fit import fit
from hearsay_model.training.folds import RANDOM_FOLDS, event_folds, random_folds, without
from hearsay_model.training.plan import Plan, TrainingInput
from hearsay_model.training.progress import Progress
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.labels import Split
from hearsay_shared.posts import Post, posting_order
from hearsay_shared.threads import WINDOW_SIZE, Window, window_of

NETWORK = NetworkSettings(layers=6, reply_weight=1.0)
RECIPE = Recipe(
    epochs=5,
    batch_size=32,
    optimizer="sgd",
    learning_rate=0.01,
    feature_rate=2.0,
    leg_rate=0.01,
    weight_decay=1e-4,
    feature_dropout=0.1,
    vector_dropout=0.1,
    hiding=0,
    rumor_weight=0,
    veracity_weight=1,
    invented_share=0,
)
# For each network: its legs, then the paper's macro-F1 and accuracy. The last has all the legs.
Networks = dict[str, tuple[tuple[str, ...], float, float]]
_TABLE_2: Networks = {
    "LF-AttNet": (("latent",), 0.437, 0.559),
    "HCF-AttNet": (("handcrafted",), 0.453, 0.555),
    "UF-AttNet": (("user",), 0.430, 0.539),
    "Unified-AttNet": (("latent", "handcrafted", "user"), 0.448, 0.551),
}
_TABLE_3: Networks = {
    "LF-AttNet": (("latent",), 0.3414, 0.4033),
    "HCF-AttNet": (("handcrafted",), 0.4148, 0.5020),
    "LF+HCF-AttNet": (("latent", "handcrafted"), 0.3715, 0.4603),
}


def reproduce(
    training_input: TrainingInput,
    plan: Plan,
    encoder: str,
    seeds: Sequence[int],
    progress: Progress,
) -> Paper | None:
    """The tables that the material allows, or None if it has too few veracity labels for any."""
    rumors, rumoureval = map(_with_veracity, (training_input.threads, training_input.rumoureval))
    test_ids = {each.thread_id for each in rumoureval if each.split is Split.TEST}
    has_table_2, has_table_3 = len(rumors) >= RANDOM_FOLDS, 0 < len(test_ids) < len(rumoureval)
    if not (has_table_2 or has_table_3):
        return None
    progress.step("Loading the paper's encoder")
    origin = EncoderWeights.named(encoder, Replies.TRANSFORMER)
    tools = TextModels(Encoder(origin, pick_device(plan.device), plan.cache))
    recipe = replace(RECIPE, epochs=plan.epochs or RECIPE.epochs)

    on_random_folds = on_unseen_events = on_rumoureval = on_its_random_folds = None
    if has_table_2:
        study = _Study(rumors, _TABLE_2, tools, recipe, plan.device, progress)
        on_random_folds = study.table("random folds", seeds, random_folds)
        if len(event_folds(study.corpus.examples)) > 1:
            table = study.table("unseen events", seeds, lambda each, _: event_folds(each))
            on_unseen_events = replace(table, published={})
    if has_table_3:
        study = _Study(rumoureval, _TABLE_3, tools, recipe, plan.device, progress)
        test = [each for each in study.corpus.examples if each.thread_id in test_ids]
        on_rumoureval = study.table("RumourEval", seeds, lambda *_: [test])
        on_its_random_folds = study.table("RumourEval's random folds", seeds, random_folds)
    return Paper(
        origin.settings,
        NETWORK,
        recipe,
        on_random_folds,
        on_unseen_events,
        on_rumoureval,
        on_its_random_folds,
    )


def _with_veracity(threads: Sequence[Conversation]) -> list[Conversation]:
    return [each for each in threads if each.label and each.label.veracity]


class _Study:
    """One data set's rumors, each cut to their mean length."""

    def __init__(
        self,
        rumors: Sequence[Conversation],
        networks: Networks,
        tools: TextModels,
        recipe: Recipe,
        device: str,
        progress: Progress,
    ) -> None:
        self._networks, self._recipe, self._progress = networks, recipe, progress
        self._device = pick_device(device)
        self._length = min(round(statistics.fmean(len(each.posts) for each in rumors)), WINDOW_SIZE)
        self._unified = list(networks)[-1]
        legs = choose_legs(networks[self._unified][0])
        self.corpus = Corpus.measure(rumors, legs, tools, progress, windows_of=self._cut)

    def table(
        self,
        name: str,
        seeds: Sequence[int],
        test_sets: Callable[[Sequence[Example], int], Sequence[Sequence[Example]]],
    ) -> PaperTable:
        examples = self.corpus.examples
        folds = {
            seed: [Fold(without(examples, test), test) for test in test_sets(examples, seed)]
            for seed in seeds
        }
        fits = len(self._networks) * sum(map(len, folds.values()))
        self._progress.step(f"Fitting the paper's networks, {name}", fits)
        decisions = {
            network: [self._decide(legs, folds[seed], seed) for seed in seeds]
            for network, (legs, _, _) in self._networks.items()
        }
        orders = [[each for fold in folds[seed] for each in fold.test] for seed in seeds]
        guesses = {
            network: [[each.guess for each in run] for run in runs]
            for network, runs in decisions.items()
        } | {
            label: [baseline.verify(folds[seed]) for seed in seeds]
            for label, baseline in baselines(self.corpus).items()
        }
        models = {}
        for model, runs in guesses.items():
            by_thread = [dict(zip(*pair, strict=True)) for pair in zip(orders, runs, strict=True)]
            aligned = [[run[each] for each in orders[0]] for run in by_thread]
            models[model] = judge_veracity(orders[0], aligned)
        published: dict[str, Measures] = {
            network: {"macro_f1": f1, "accuracy": accuracy}
            for network, (_, f1, accuracy) in self._networks.items()
        }
        unified = [each for run in decisions[self._unified] for each in run]
        return PaperTable(
            threads=len(orders[0]),
            posts_read=self._length,
            models=models,
            published=published,
            influence=influence(unified, self.corpus.specs),
            case=case(unified, self.corpus.specs),
        )

    def _decide(self, legs: Sequence[str], folds: Sequence[Fold], seed: int) -> list[Decision]:
        corpus, recipe = self.corpus.with_legs(legs), replace(self._recipe, seed=seed)
        decisions: list[Decision] = []
        for training, test in folds:
            decisions += decide(fit(corpus, training, NETWORK, recipe, self._device), corpus, test)
            self._progress.advance()
        return decisions

    def _cut(self, posts: list[Post]) -> list[Window]:
        ordered = sorted(posts, key=lambda post: (not post.is_source, posting_order(post)))
        return [window_of(ordered[: self._length])]
