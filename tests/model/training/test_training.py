import inspect
import json
import re
import shutil
from pathlib import Path

import pytest

import invented
from hearsay_model.bundle import SHIPPED, Bundle
from hearsay_model.offline import Model
from hearsay_model.training.invented import read_invented
from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.labels import Kind
from invented import QUICK

pytestmark = pytest.mark.usefixtures("tiny_data")


def test_the_shipped_bundle_is_small_and_records_its_origins():
    settings = Bundle.load().settings
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 50_000_000
    assert (len(settings.training.events), sum(settings.training.events.values())) == (5, 5_802)
    assert settings.encoder.name.endswith("e5-small-v2")
    assert len(settings.encoder.revision) == 40


def test_settings_saved_by_another_editor_are_the_same_model(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    document = json.loads((folder / "settings.json").read_bytes())
    text = json.dumps(document, indent=8, sort_keys=True).replace("\n", "\r\n")
    (folder / "settings.json").write_bytes(text.encode("utf-8-sig"))
    assert Bundle.load(folder).version == Bundle.load().version


def test_training_is_seeded(hearsay, pheme, tmp_path):
    def version(name, seed):
        hearsay("train", pheme, "--out", tmp_path / name, "--seed", seed, *QUICK)
        return Bundle.load(tmp_path / name).version

    assert version("a", 1) == version("b", 1) != version("c", 2)


def test_a_held_out_event_leaves_no_trace_and_the_model_learns(
    hearsay, pheme, rumoureval, tmp_path
):
    def train(name, *arguments):
        options = ["--no-invented", "--epochs", 30, "--out", tmp_path / name]
        return hearsay("train", *arguments, rumoureval, *options)

    assert (
        "With one event there was none to hold out" in train("a", pheme, "--hold-out", "fire").out
    )
    shutil.rmtree(rumoureval / "training/twitter-english/fire")
    shutil.rmtree(rumoureval / "test")
    assert train("b", pheme / "flood-all-rnr-threads").code == 0
    model = Model(tmp_path / "a")
    assert model.bundle.weights == Bundle.load(tmp_path / "b").weights
    training = model.bundle.settings.training
    assert (training.events, training.held_out) == ({"flood": 10}, ("fire",))
    assert training.stance_replies == 13
    assert training.unseen(["1000", "2000", "3000"]) == {"2000", "3000"}

    fire = read_dataset([pheme]).only("fire").conversations
    scores = model.score(each.posts for each in fire)
    assert [score.p_rumor > 0.5 for score in scores] == [each.label.is_rumor for each in fire]


@pytest.mark.parametrize("legs", [["latent"], ["user"], ["handcrafted", "user"]])
def test_any_subset_of_legs_is_trained_replayed_and_explained(
    hearsay, pheme, database, tmp_path, monkeypatch, legs
):
    options = [part for leg in legs for part in ("--leg", leg)]
    assert hearsay("train", pheme, "--out", tmp_path / "model", *QUICK, *options).code == 0
    monkeypatch.setenv("HEARSAY_MODEL", str(tmp_path / "model"))
    assert "Legs" in hearsay("demo").out
    found = database.rows("SELECT DISTINCT leg FROM leg_explanations ORDER BY leg")
    assert [leg for (leg,) in found] == legs


def test_a_model_is_not_overwritten_by_accident(hearsay, pheme, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    assert hearsay("train", pheme, "--out", folder).failed_with("already holds a model")
    assert Bundle.load(folder).version == Bundle.load().version


def test_bad_training_input_is_refused(hearsay, pheme, rumoureval, tmp_path, monkeypatch):
    def train(path, *options, out=tmp_path / "model"):
        return hearsay("train", path, "--out", out, *options)

    assert train(pheme, "--hold-out", "quake").failed_with("it has fire, flood")
    assert train(pheme / "fire-all-rnr-threads" / "rumours").failed_with("both rumors and non")
    assert train(pheme, "--leg", "third").failed_with("no leg named")
    assert train(pheme, "--encoder", pheme).failed_with("cannot load the sentence encoder")
    assert train(pheme, out=invented.write(tmp_path / "file", b"")).failed_with("cannot write")
    assert not (tmp_path / "model").exists()
    assert train(rumoureval).failed_with("RumourEval has only rumors")
    monkeypatch.setenv("HEARSAY_HOME", str(tmp_path / "file"))
    assert train(pheme).failed_with("cannot keep vectors")


def test_the_invented_posts_are_distinct_and_well_formed():
    files = list(Path(inspect.getfile(read_invented)).parent.glob("*.tsv"))
    lines = [line for file in files for line in file.read_text("utf-8").splitlines()[1:]]
    assert all(re.fullmatch(rf"({'|'.join(Kind)})\t\d\t[^\t]+", line) for line in lines)
    texts = {each.posts[0].text for each in read_invented()}
    assert len(texts) == len(lines) == Bundle.load().settings.training.invented_posts


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", "division by zero"),
        ("", "defines no Leg"),
        ("LEG = user.LEG", "repeats the leg 'user'"),
        ("LEG = replace(user.LEG, name='my.leg')", "letters, digits"),
        ("LEG = replace(user.LEG, name='mine', features=())", "names 0 features and measures 7"),
    ],
)
def test_a_faulty_leg_is_refused(hearsay, pheme, tmp_path, monkeypatch, code, cause):
    imports = "from dataclasses import replace\nfrom hearsay_model.legs import user\n"
    monkeypatch.setenv(
        "HEARSAY_LEGS", str(invented.write(tmp_path / "leg.py", f"{imports}{code}".encode()))
    )
    assert hearsay("train", pheme, *QUICK, "--out", tmp_path / "model").failed_with(cause)
