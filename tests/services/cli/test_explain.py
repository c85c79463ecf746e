import json
import math
import shutil

import pytest

import invented
from hearsay_model.bundle import SHIPPED

RUMOR = invented.RUMORS[0].format(n=12, place="harbor")


def explain(hearsay, thread, *options):
    return json.loads(hearsay("explain", thread, "--json", *options).out)


@pytest.fixture
def bold_model(tmp_path, monkeypatch):
    """The shipped model, as if it alerted on everything and had earned the verdict "false"."""
    file = shutil.copytree(SHIPPED, tmp_path / "model") / "settings.json"
    settings = json.loads(file.read_bytes()) | {"threshold": 0}
    settings["calibration"]["verdicts"] = {"false": 0}
    invented.write(file, settings)
    monkeypatch.setenv("HEARSAY_MODEL", str(file.parent))


def test_veracity_is_undetermined_in_the_report_and_in_sql(hearsay, database):
    hearsay("demo")
    assert database.rows("SELECT DISTINCT veracity FROM score_history") == [("undetermined",)]
    assert explain(hearsay, "demo-2")["veracity"] == "undetermined"
    report = hearsay("explain", "demo-2").out
    assert "Veracity: undetermined" in report
    assert "% true" not in report


def test_other_languages_are_stored_and_marked_with_no_alert_or_verdict(
    hearsay, database, bold_model, tmp_path
):
    texts = [RUMOR, "EILMELDUNG: Explosion im Hafen, laut Zeugen mehrere Tote", "https://t.co/x"]
    for number, text in enumerate(texts, 1):
        invented.write_thread(tmp_path / "data", invented.tweet(number, text))
    assert "without an alert: 2 threads" in hearsay("replay", tmp_path / "data").out
    assert database.rows("SELECT language, veracity FROM thread_scores ORDER BY thread_id") == [
        ("en", "false"),
        ("de", "undetermined"),
        ("zxx", "undetermined"),
    ]
    assert database.rows("SELECT thread_id FROM alerts") == [("1",)]
    assert "Veracity: likely false" in hearsay("explain", "1").out
    report = hearsay("explain", "2").out
    assert "Not in English (likely de), so it raises no alert" in report
    assert "Likely rumor" not in report


def test_the_veracity_head_has_its_own_effects_which_add_up(hearsay, database):
    hearsay("demo")
    rumor, found = explain(hearsay, "demo-2"), explain(hearsay, "demo-2", "--head", "veracity")
    assert found["p_rumor"] == pytest.approx(rumor["p_rumor"], abs=1e-3)
    logits = {name: math.log(found[f"p_{name}"]) for name in ("true", "false", "unverified")}
    assert found["effects_toward"] == max(logits, key=logits.get)
    lead = logits.pop(found["effects_toward"]) - sum(logits.values()) / 2
    for parts in ("legs", "posts"):
        total = found["baseline"] + sum(each["effect"] for each in found[parts])
        assert total == pytest.approx(lead, abs=1e-4)
    report = hearsay("explain", "demo-2", "--head", "veracity", "--words").out
    assert "Veracity: undetermined" in report
    assert f'away from (-) "{found["effects_toward"]}"' in report


def test_words_show_what_mattered_and_stay_text(hearsay, database, tmp_path):
    text = "The old bridge is reportedly closed [bold]\x1b[2J"
    hearsay("replay", invented.write_thread(tmp_path, invented.tweet(1, text)))
    words = explain(hearsay, "1", "--words")["words"]
    assert [each["words"] for each in words] == text.split()
    assert max(words, key=lambda each: each["effect"])["words"] == "reportedly"
    _, section = hearsay("explain", "1", "--words").out.split("Words of the source")
    assert r"[bold]\x1b[2J" in section


def test_running_the_model_again_needs_the_one_that_scored(
    hearsay, database, bold_model, monkeypatch
):
    hearsay("demo")
    assert explain(hearsay, "demo-2", "--words")["words"]
    monkeypatch.delenv("HEARSAY_MODEL")
    assert hearsay("explain", "demo-2").code == 0
    assert hearsay("explain", "demo-2", "--words").failed_with("set HEARSAY_MODEL")


def test_a_model_that_saw_no_veracity_makes_no_guess(
    hearsay, database, pheme, tmp_path, monkeypatch, tiny_data
):
    for annotation in pheme.rglob("annotation.json"):
        annotation.unlink()
    hearsay("train", pheme, *invented.QUICK, "--out", tmp_path / "model")
    monkeypatch.setenv("HEARSAY_MODEL", str(tmp_path / "model"))
    hearsay("demo")
    assert explain(hearsay, "demo-2")["p_false"] == pytest.approx(1 / 3)
    assert "no guess to explain" in hearsay("explain", "demo-2", "--head", "veracity").out
