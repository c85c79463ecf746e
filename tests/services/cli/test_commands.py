import csv
import io
import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

import invented
from hearsay.cli.app import COMMANDS
from hearsay_model.bundle import SHIPPED

HOSTILE = "=1+1 \x1b[2J\x1b]0;title\x07 [bold red]x[/] :smile: \u202eend"


def test_help_imports_nothing_heavy():
    code = "import sys, hearsay.cli.app; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"torch", "numpy", "sqlalchemy", "nltk", "kafka", "faust", "pydantic"}


def test_the_version_is_the_packages(hearsay):
    assert hearsay("--version") == (0, f"hearsay {version('hearsay-monitor')}\n", "")


def test_no_help_page_shows_a_type_or_a_bound(hearsay):
    waiting, seen = [[], *([name] for name in COMMANDS)], []
    while waiting:
        seen.append(command := waiting.pop())
        run = hearsay(*command, "--help")
        assert f"Usage: {' '.join(['hearsay', *command])} [OPTIONS]" in run.out
        assert not re.search(r"[<>]|\b(bool|str|int|float|Path)\b", run.out), run.out
        subcommands = re.findall(r"(?m)^│ ([a-z-]+) ", run.out.partition("─ Commands ")[2])
        waiting += [[*command, name] for name in subcommands]
    assert ["claims", "verdict"] in seen


def test_a_mistyped_command_gets_a_suggestion(hearsay):
    run = hearsay("wtach")
    assert (run.code, "Did you mean 'watch'?" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("module", "too_early"),
    [("analyst.replay", {"sqlalchemy", "numpy"}), ("operator.worker", {"torch", "numpy"})],
)
def test_a_command_that_prepares_its_slow_imports_has_not_made_them(module, too_early):
    code = f"import sys, hearsay.cli.{module}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & too_early


def test_the_demo_shows_explained_alerts_and_no_accuracy(hearsay):
    run = hearsay("demo")
    for part in ("invented", "Top alerts", "hearsay explain demo-", "Likely rumor", "Strongest"):
        assert part in run.out
    assert "precision" not in run.out


def test_explain_gives_what_the_views_hold(hearsay, database):
    hearsay("demo")
    found = json.loads(hearsay("explain", "demo-2", "--json").out)
    where = "WHERE thread_id = 'demo-2'"
    assert [(found["p_rumor"],)] == database.rows(f"SELECT p_rumor FROM thread_scores {where}")
    assert [len(found[part]) for part in ("legs", "features", "posts")] == [6, 80, 7]
    features = database.rows(f"SELECT feature, value, effect FROM feature_explanations {where}")
    assert {(each["feature"], each["value"], each["effect"]) for each in found["features"]} == {
        *features
    }
    assert {name: value for name, value, _ in features}["followers"] == 23_100

    report = " ".join(hearsay("explain", "demo-2").out.split())
    strongest = found["features"][0]
    assert f"{strongest['effect']:+.2f} {strongest['attention']:.0%} {strongest['label']}" in report
    assert hearsay("explain", "demo-2-1").failed_with("is a reply in thread demo-2")


def test_a_post_stays_text_in_a_terminal_and_a_spreadsheet(
    hearsay, database, tmp_path, monkeypatch
):
    text = f"{HOSTILE} {invented.RUMORS[0]}"
    always_alerts = shutil.copytree(SHIPPED, tmp_path / "model") / "settings.json"
    invented.write(always_alerts, json.loads(always_alerts.read_bytes()) | {"threshold": 0})
    monkeypatch.setenv("HEARSAY_MODEL", str(always_alerts.parent))
    source = invented.tweet(1, text, user={"screen_name": HOSTILE})
    query = "SELECT text, -1 AS number FROM posts"
    for run in (
        hearsay("replay", invented.write_thread(tmp_path, source)),
        hearsay("explain", "1"),
        hearsay("sql", query),
    ):
        assert "[bold red]x[/] :smile:" in " ".join(run.out.split())
        assert not set(run.out) & set("\x1b\x07\u202e")
    rows = list(csv.reader(io.StringIO(hearsay("sql", query, "--format", "csv").out)))
    assert rows == [["text", "number"], [f"'{text}", "-1"]]
    assert json.loads(hearsay("sql", query, "--format", "json").out)[0]["text"] == text


def test_sql_gives_valid_json_for_any_type(hearsay, database):
    query = """
        SELECT '100%' AS a, ':b' AS a, 0.5 AS half, sum(2) AS two, 'NaN'::float AS nan, NULL AS no,
               ARRAY[1.5] AS list, DATE '2015-03-01' AS day, 524000000000000123 AS id
    """
    [row] = json.loads(hearsay("sql", query, "--format", "json").out)
    assert list(row.items()) == [
        ("a", "100%"),
        ("a_2", ":b"),
        ("half", 0.5),
        ("two", 2),
        ("nan", "nan"),
        ("no", None),
        ("list", [1.5]),
        ("day", "2015-03-01"),
        ("id", 524000000000000123),
    ]
    assert hearsay("sql", "SELECT * FROM alerts", "--format", "json").out == "[]\n"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("DROP TABLE labels", "read-only"),
        ("COMMIT; DELETE FROM labels", "read-only"),
        ("SELECT * FROM nowhere", '"nowhere" does not exist'),
        (" ;", "empty"),
        ("-- only a comment", "empty"),
    ],
)
def test_a_bad_query_is_one_line(hearsay, database, query, cause):
    assert hearsay("sql", query).failed_with(cause)


def test_the_public_names_exist(database):
    scores = "thread_id origin event post_count p_rumor p_true p_false p_unverified model_version"
    public = {
        "posts": "post_id thread_id parent_id author text posted_at",
        "thread_scores": scores,
        "score_history": scores,
        "leg_explanations": "thread_id leg attention effect",
        "feature_explanations": "thread_id leg feature value attention effect",
        "post_explanations": "thread_id post_id attention effect",
        "alerts": "alert_id thread_id claim_id status raised_at",
        "labels": "thread_id is_rumor veracity",
        "dead_letters": "stage reason payload failed_at",
    }
    for name, columns in public.items():
        assert database.rows(f"SELECT {', '.join(columns.split())} FROM {name}") == []
