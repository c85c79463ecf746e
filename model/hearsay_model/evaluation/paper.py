"""Tables 2 and 3 of Chen, Wang and Subbalakshmi (2020), in the configuration of section 4.1."""

import statistics
from collections.abc import Sequence

from msgspec.structs import replace

from hearsay_model.bundle import NetworkSettings, Recipe, Replies
from hearsay_model.devices import pick_device
from hearsay_model.encoder.encoder import Encoder
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.evaluation.baselines import veracity_beside_baselines
from hearsay_model.evaluation.influence import Decision, case_study, decide, influence
from hearsay_model.evaluation.results import Measures, Paper, PaperTable
from hearsay_model.legs import choose_legs
from hearsay_model.legs.leg import TextModels
from hearsay_model.training.corpus import Corpus
from hearsay_model.training.fit import fit
from hearsay_model.training.folds import RANDOM_FOLDS, Fold, event_folds, random_folds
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
    data: TrainingInput, plan: Plan, encoder: str, seeds: Sequence[int], progress: Progress
) -> Paper | None:
    """Return the tables that the data allows, or None if it has too few veracity labels for any."""
    rumors, rumoureval = map(_with_veracity, (data.threads, data.rumoureval))
    test_ids = {each.thread_id for each in rumoureval if each.split is Split.TEST}
    has_table_2, has_table_3 = len(rumors) >= RANDOM_FOLDS, 0 < len(test_ids) < len(rumoureval)
    if not (has_table_2 or has_table_3):
        return None
    progress.step("Loading the paper's encoder")
    weights = EncoderWeights.named(encoder, Replies.TRANSFORMER)
    text_models = TextModels(Encoder(weights, pick_device(plan.device), plan.cache))
    paper = Paper(weights.settings, NETWORK, _recipe(plan))
    if has_table_2:
        study = _Study(rumors, _TABLE_2, text_models, plan, progress)
        paper.random_folds = study.table("random folds", seeds)
        if folds := event_folds(study.corpus.examples):
            paper.unseen_events = replace(study.table("unseen events", seeds, folds), published={})
    if has_table_3:
        study = _Study(rumoureval, _TABLE_3, text_models, plan, progress)
        test = [each for each in study.corpus.examples if each.thread_id in test_ids]
        official = [Fold.leaving_out(test, study.corpus.examples)]
        paper.rumoureval = study.table("RumourEval", seeds, official)
        paper.rumoureval_random_folds = study.table("RumourEval's random folds", seeds)
    return paper


def _with_veracity(threads: Sequence[Conversation]) -> list[Conversation]:
    return [each for each in threads if each.label and each.label.veracity]


def _recipe(plan: Plan, seed: int = 0) -> Recipe:
    return replace(RECIPE, epochs=plan.epochs or RECIPE.epochs, seed=seed)


class _Study:
    """The paper's experiment on one data set's rumors, each cut to their mean length."""

    def __init__(
        self,
        rumors: Sequence[Conversation],
        networks: Networks,
        text_models: TextModels,
        plan: Plan,
        progress: Progress,
    ) -> None:
        self._networks, self._plan, self._progress = networks, plan, progress
        self._length = min(round(statistics.fmean(len(each.posts) for each in rumors)), WINDOW_SIZE)
        self._unified = list(networks)[-1]
        legs = choose_legs(networks[self._unified][0])
        self.corpus = Corpus.measure(rumors, legs, text_models, progress, windows_of=self._cut)

    def table(self, title: str, seeds: Sequence[int], folds: Sequence[Fold] = ()) -> PaperTable:
        """Test each network on these folds, or by default on each seed's random folds."""
        runs = {seed: folds or random_folds(self.corpus.examples, seed) for seed in seeds}
        fits = len(self._networks) * sum(map(len, runs.values()))
        self._progress.step(f"Fitting the paper's networks, {title}", fits)
        decisions, guesses, published = {}, {}, dict[str, Measures]()
        for name, (legs, f1, accuracy) in self._networks.items():
            decisions[name] = [self._decide(legs, runs[seed], seed) for seed in seeds]
            guesses[name] = [{each.example: each.guess for each in run} for run in decisions[name]]
            published[name] = {"macro_f1": f1, "accuracy": accuracy}
        unified = [each for run in decisions[self._unified] for each in run]
        return PaperTable(
            threads=len(unified) // len(seeds),
            posts_read=self._length,
            models=veracity_beside_baselines(self.corpus, guesses, list(runs.values())),
            published=published,
            influence=influence(unified, self.corpus.specs),
            case=case_study(unified, self.corpus.specs),
        )

    def _decide(self, legs: Sequence[str], folds: Sequence[Fold], seed: int) -> list[Decision]:
        corpus, recipe = self.corpus.with_legs(legs), _recipe(self._plan, seed)
        decisions: list[Decision] = []
        for training, test in folds:
            network = fit(corpus, training, NETWORK, recipe, pick_device(self._plan.device))
            decisions += decide(network, corpus, test)
            self._progress.advance()
        return decisions

    def _cut(self, posts: list[Post]) -> list[Window]:
        ordered = sorted(posts, key=lambda post: (not post.is_source, posting_order(post)))
        return [window_of(ordered[: self._length])]
