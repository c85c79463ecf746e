"""What version 0.1.0 stored still opens. That version wrote the files in `released/`."""

import json
from pathlib import Path

import pytest

from deployments import connect
from hearsay.messages import FeaturesMessage, decode
from hearsay.sources.demo import read_demo
from hearsay_model.offline import Model
from hearsay_model.predict import Predictor

RELEASED = Path(__file__).with_name("released")
SCORES = json.loads((RELEASED / "demo_scores.json").read_bytes())


@pytest.fixture(scope="module")
def old_model():
    return Model(RELEASED / "bundle", "cpu")


def test_a_bundle_of_format_1_keeps_its_version_and_its_scores(old_model):
    threads = read_demo().conversations
    scores = old_model.score(each.posts for each in threads)
    found = {each.thread_id: score.p_rumor for each, score in zip(threads, scores, strict=True)}
    assert found == pytest.approx(SCORES["p_rumor"], abs=0.05)
    assert old_model.bundle.version == SCORES["model_version"]
    assert (scores[1].kind, scores[1].reasons[0]) == (None, "What it says resembles earlier rumors")


def test_a_features_record_of_version_1_is_scored(old_model):
    record = decode((RELEASED / "features.json").read_bytes(), FeaturesMessage)
    features = record.unpack({leg.name: leg.columns for leg in old_model.bundle.settings.legs})
    [score] = Predictor(old_model.bundle, "cpu").predict([features])
    assert score.p_rumor == pytest.approx(SCORES["p_rumor"][record.thread_id], abs=1e-3)


def test_a_backup_of_schema_0001_opens_whole_and_a_rescore_adds_the_kinds(hearsay, database):
    assert hearsay("db", "restore", RELEASED / "demo.dump").code == 0
    with connect(database.url.render_as_string(hide_password=False)) as restored:
        stored = dict(restored.rows("SELECT thread_id, p_rumor FROM thread_scores"))
        assert stored == pytest.approx(SCORES["p_rumor"], abs=1e-3)
        assert restored.rows("SELECT DISTINCT kind FROM score_history") == [(None,)]
        assert restored.rows("SELECT verdict FROM claims WHERE claim_id = 1") == [("false",)]
        assert "resembles earlier rumors" in hearsay("explain", "demo-2").out
        assert hearsay("rescore").code == 0
        kinds = dict(restored.rows("SELECT thread_id, kind FROM thread_scores"))
        assert (kinds["demo-1"], kinds["demo-3"]) == ("no-claim", "unconfirmed")
