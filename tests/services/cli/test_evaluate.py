import json
import re

import pytest

import invented
from hearsay_model.training.invented import read_invented
from invented import QUICK

pytestmark = pytest.mark.usefixtures("tiny_data")


def evaluate(hearsay, out, *arguments):
    run = hearsay("evaluate", *arguments, "--out", out)
    assert run.code == 0, run.err
    return json.loads((out / "report.json").read_bytes()), (out / "report.md").read_text()


def test_the_report_covers_our_model_and_the_papers(hearsay, pheme, rumoureval, tmp_path):
    out = tmp_path / "report"
    options = [*QUICK, "--seeds", 2, "--paper-encoder", "intfloat/e5-small-v2"]
    found, text = evaluate(hearsay, out, pheme, rumoureval, *options)

    unseen = found["unseen"]
    assert (unseen["folds"], unseen["threads"], unseen["rumors"]) == ("events", 20, 10)
    assert unseen["stance_replies"] == 13, "each fold must lose its own event's stance labels"
    assert unseen["detection"]["TF-IDF"]["pooled"]["auc"]["mean"] == 1
    assert unseen["detection"]["Majority class"]["pooled"]["auc"]["mean"] == 0.5
    ours = unseen["detection"]["Hearsay"]
    assert (list(ours["events"]), len(ours["pooled"]["auc"]["runs"])) == (["fire", "flood"], 2)
    assert unseen["removal"]["replies"]["threads"]["mean"] == 4
    assert unseen["verdicts"]["threads"]["mean"] == 0

    paper = found["paper"]
    assert (paper["network"]["layers"], paper["recipe"]["optimizer"]) == (6, "sgd")
    assert paper["encoder"]["replies"] == "transformer"
    assert (paper["random_folds"]["threads"], paper["random_folds"]["posts_read"]) == (10, 3)
    assert len(paper["unseen_events"]["models"]) == 7
    assert (paper["rumoureval"]["threads"], paper["rumoureval_random_folds"]["threads"]) == (3, 10)
    assert list(paper["rumoureval"]["influence"]["within_legs"]) == ["latent", "handcrafted"]

    assert re.search(r"\| Unified-AttNet +\| [\d.]+ ± [\d.]+ \| 0\.448 ", text)
    assert "Where our setup differs" in text
    plots = re.findall(r"\]\((.+\.png)\)", text)
    assert plots == ["reliability.png", *(f"figure-{number}.png" for number in range(3, 7))]
    assert all((out / plot).read_bytes().startswith(b"\x89PNG") for plot in plots)
    assert hearsay("evaluate", pheme, "--out", out).failed_with("already holds a report")


def test_one_event_without_veracity_gets_random_folds_and_says_so(hearsay, pheme, tmp_path):
    for annotation in pheme.rglob("annotation.json"):
        annotation.unlink()
    event, options = pheme / "fire-all-rnr-threads", [*QUICK, "--seeds", 1, "--leg", "cues"]
    found, text = evaluate(hearsay, tmp_path / "report", event, *options)
    assert (found["unseen"]["folds"], found["unseen"]["veracity"]) == ("threads", {})
    assert found["paper"] is None
    assert "random folds of one event" in text
    assert "table 3 needs RumourEval" in text


def test_bundles_are_compared_on_threads_that_neither_saw(
    hearsay, pheme, second_model, tmp_path, monkeypatch
):
    monkeypatch.setattr("hearsay_model.evaluation.compare._RESAMPLES", 40)
    models = ["--model", "shipped", "--model", second_model]
    found, text = evaluate(hearsay, tmp_path / "report", pheme, *models)
    comparison = found["comparison"]
    assert (comparison["threads"], comparison["trained_on"]) == (10, 10)
    first, second = comparison["detection"].values()
    assert list(first["events"]) == ["fire"]
    [differences] = comparison["differences"].values()
    ece = differences["ece"]
    assert ece["value"] == second["pooled"]["ece"]["mean"] - first["pooled"]["ece"]["mean"]
    assert ece["low"] < ece["high"]
    assert "less the first" in text

    seen = hearsay("evaluate", pheme / "flood-all-rnr-threads", *models, "--out", tmp_path / "no")
    assert seen.failed_with("every labeled thread was in a model's training data")


def test_nothing_but_rumors_gives_a_recall_and_no_precision(hearsay, rumoureval, tmp_path):
    found, _ = evaluate(hearsay, tmp_path / "report", rumoureval, "--model", "shipped")
    [judged] = found["comparison"]["detection"].values()
    assert [name for name, each in judged["pooled"].items() if each] == ["recall"]


def test_a_bundle_is_judged_on_each_file_and_never_on_what_its_encoder_learned(
    hearsay, rumoureval, tmp_path
):
    rumor, chatter = "Sources say the mayor will quit tonight", "What a lovely morning this is"
    learned = read_invented()[0].source.text
    files = {
        "labeled.jsonl": [
            {"text": rumor, "label": "false", "rumor": True},
            {"text": chatter, "label": "other", "rumor": False},
        ],
        "plain.jsonl": [{"text": "Made too much soup again"}],
        "kinds.jsonl": [
            {"text": "Reportedly the bank is closing on Friday", "kind": "unconfirmed", "score": 6},
            {"text": learned, "kind": "refutation", "score": 0},
        ],
    }
    paths = [invented.write(tmp_path / name, rows) for name, rows in files.items()]
    found, text = evaluate(hearsay, tmp_path / "report", *paths, rumoureval, "--model", "shipped")
    [checks] = found["checks"].values()
    assert checks["files"]["labeled.jsonl"] == {
        "threads": 2, "auc": 1, "recall": 1, "false_alarms": 0, "alerts": 0.5
    }  # fmt: skip
    assert (checks["files"]["plain.jsonl"]["alerts"], found["comparison"]["trained_on"]) == (0, 1)
    assert checks["kinds"] == {"sources": 1, "macro_f1": 1, "unconfirmed": 1}
    assert checks["denials"] == {
        "RumourEval's Twitter test replies": {"replies": 12, "denials": 3, "precision": 1}
    }
    assert checks["batch_difference"] < 1e-4
    assert "Invented stories: " in text


def test_bad_input_is_refused(hearsay, pheme, tmp_path):
    def refusal(*arguments):
        return hearsay("evaluate", *arguments, "--out", tmp_path / "report")

    unlabeled = invented.write_thread(tmp_path / "loose", invented.tweet(1))
    assert refusal(unlabeled).failed_with("too few labels")
    assert refusal(pheme, "--model", tmp_path / "absent").failed_with("there is no model")
    assert refusal(pheme, "--model", "shipped", "--seeds", 5).failed_with("no option for training")
    lopsided = [pheme / "flood-all-rnr-threads", pheme / "fire-all-rnr-threads/rumours"]
    assert refusal(*lopsided, *QUICK, "--only", "hearsay").failed_with("without flood, too few")
    assert not (tmp_path / "report").exists()
