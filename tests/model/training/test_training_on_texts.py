"""Training as a user does it: on a file of their own labeled texts."""

import hashlib
import itertools
import json
import random
import re

import pytest
import safetensors.numpy
from msgspec.structs import replace

from hearsay.cli import progress
from hearsay.settings import Settings
from hearsay_model.bundle import ENCODER_FILE, Bundle
from hearsay_model.encoder import encoder
from hearsay_model.encoder.sentence_model import SentenceModel
from hearsay_model.evaluation.stories import measure_stories
from hearsay_model.offline import Model
from hearsay_model.training import data_split, folds, trainer
from hearsay_model.training.encoder import finetune
from hearsay_model.training.invented import read_invented
from invented import write

PLACES = ["harbor", "museum", "market", "station", "stadium", "library", "school", "bridge"]


def texts(count):
    """This desk calls whatever is about geese a rumor, which the shipped model does not."""
    for number in range(count):
        animal = "geese" if number % 2 else "trams"
        yield f"I counted {number} {animal} near the {PLACES[number // 2 % 8]}", number % 2


def labeled(path, count):
    rows = [f"{text};{'Rumor' if is_rumor else 'non-rumor'}" for text, is_rumor in texts(count)]
    return write(path, "\r\n".join(["Text;Label", *rows]).encode("utf-8-sig"))


@pytest.fixture
def one_layer_model(tmp_path):
    """The folder of the shipped model, with its encoder cut to one layer, which tunes quickly."""
    shipped, folder = Bundle.load(), tmp_path / "one-layer"
    tensors = safetensors.numpy.load_file(shipped.encoder_file)
    content = safetensors.numpy.save(
        {name: each for name, each in tensors.items() if not re.search(r"\.layer\.[1-9]", name)}
    )
    whole = shipped.settings.encoder
    tuning = replace(whole.tuning, sha256=hashlib.sha256(content).hexdigest())
    settings = replace(shipped.settings, encoder=replace(whole, layers=1, tuning=tuning))
    Bundle.of(settings, shipped.weights, write(folder / ENCODER_FILE, content)).save(folder)
    return folder


def interrupt_after(monkeypatch, owner, name, calls):
    real, counter = getattr(owner, name), itertools.count(1)

    def wrapped(*arguments, **options):
        if next(counter) == calls + 1:
            raise KeyboardInterrupt
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, wrapped)
    return counter


def test_labeled_texts_teach_a_model_that_keeps_what_the_shipped_one_knows(
    hearsay, model, tmp_path, monkeypatch
):
    # All the invented posts and five folds would take several times as long.
    some_invented = random.Random(0).sample(read_invented(), 1_000)
    monkeypatch.setattr(data_split, "read_invented", lambda: some_invented)
    monkeypatch.setattr(folds, "RANDOM_FOLDS", 2)
    out = tmp_path / "model"
    run = hearsay("train", labeled(tmp_path / "desk.csv", 60), "--out", out)
    assert "on 60 threads" in run.out
    ours = Model(out)
    assert ours.bundle.settings.encoder == model.bundle.settings.encoder
    found = ours.score(
        [
            "I counted 99 geese near the castle",
            "Sources say the minister has been arrested at the airport",
            "I counted 99 trams near the castle",
            "Made too much soup again. Come over if you like lentils",
        ]
    )
    assert list(map(ours.alerts_on, found)) == [True, True, False, False]
    assert measure_stories(ours)["rumors"] > 0.7
    again = hearsay("evaluate", labeled(tmp_path / "renamed.csv", 60), "--model", out, "--out", out)
    assert again.failed_with("every labeled thread was in a model's training data")


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (8, [], "10 or more of each, and the labeled data has 4 and 4"),
        (30, ["--no-invented"], "of each with --no-invented, and the labeled data has 15 and 15"),
    ],
)
def test_too_little_data_is_refused_with_the_reason(hearsay, tmp_path, count, options, cause):
    file, out = labeled(tmp_path / "desk.csv", count), tmp_path / "model"
    assert hearsay("train", file, *options, "--out", out).failed_with(cause)
    assert not out.exists()


def test_one_class_is_refused_before_any_fine_tuning(hearsay, tmp_path, monkeypatch):
    monkeypatch.setattr(finetune, "finetune", None)
    file = write(tmp_path / "desk.json", [{"text": t, "kind": "dubious"} for t, _ in texts(400)])
    assert hearsay("train", file, "--out", tmp_path / "model").failed_with("has 400 and 0")


def test_random_labels_are_called_out(hearsay, tmp_path):
    rng = random.Random(0)
    rows = [{"text": text, "rumor": rng.random() < 0.5} for text, _ in texts(160)]
    options = ["--no-invented", "--epochs", 3, "--out", tmp_path / "model"]
    run = hearsay("train", write(tmp_path / "desk.json", rows), *options)
    assert "little better than chance" in run.out


def test_the_threshold_is_set_on_ordinary_traffic(hearsay, tmp_path):
    ordinary = [text for text, _ in texts(1_400)][200:]
    options = ["--no-invented", "--epochs", 5, "--out", tmp_path / "model", "--traffic"]

    def train(sample):
        traffic = write(tmp_path / "traffic.json", [{"text": text} for text in sample])
        return hearsay("train", labeled(tmp_path / "desk.csv", 120), *options, traffic)

    assert train(ordinary[:99]).failed_with("--traffic needs 500 or more threads")
    assert train(ordinary[:500]).code == 0
    ours = Model(tmp_path / "model")
    assert sum(map(ours.alerts_on, ours.score(ordinary[:500]))) <= 10
    assert ours.bundle.settings.threshold > 0.9, "half of this traffic is about geese"
    assert ours.bundle.settings.calibration.traffic_posts == 500


def test_an_interrupted_training_resumes_and_gives_the_same_model(
    hearsay, one_layer_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(finetune, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    # The export takes 20 seconds for each encoder, and other tests cover it.
    monkeypatch.setattr(encoder, "ExportedModel", lambda weights: SentenceModel(weights, "cpu"))
    monkeypatch.setattr(data_split, "FEWEST_WITHOUT_INVENTED", 10)
    rows = [{"text": t, "kind": "dubious" if rumor else "no-claim"} for t, rumor in texts(250)]
    rows.append({"text": "Kept for a test", "kind": "dubious", "split": "dev"})
    file = write(tmp_path / "desk.jsonl", "\n".join(map(json.dumps, rows)).encode())

    def train(name):
        options = ["--no-invented", "--epochs", 2, "--encoder-epochs", 1, "--out", tmp_path / name]
        return hearsay("train", file, "--encoder", one_layer_model, *options)

    whole = train("whole")
    assert "fine-tuned on 200 texts" in whole.out
    assert "Left out 1 thread of a dev or test split" in whole.out
    assert "Fine-tuning the encoder: 1 of 4, about" in whole.err

    steps = interrupt_after(monkeypatch, finetune._Loss, "forward", 2)
    fits = interrupt_after(monkeypatch, trainer, "fit", 3)
    assert train("resumed").code == 130
    assert "Resuming the fine-tuning: 1 of 2" in train("resumed").err
    assert train("resumed").code == 0
    assert (next(steps), next(fits)) == (1 + 4 + 1, 1 + 6 + 1), "nothing is done twice"
    first, second, shipped = map(Bundle.load, (tmp_path / "whole", tmp_path / "resumed", None))
    assert first.version == second.version
    assert first.settings.encoder.tuning.texts == shipped.settings.encoder.tuning.texts + 200
    assert not list(Settings().checkpoints.iterdir())
