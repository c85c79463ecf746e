"""The docs' examples work as written."""

import json
import re
from pathlib import Path

from hearsay.messages import PostMessage, decode

DOCS = Path(__file__).parents[1] / "docs"


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found
    return found


def test_the_queries_find_rows(hearsay, database):
    hearsay("demo")
    for query in examples("sql.md", "sql"):
        assert json.loads(hearsay("sql", query, "--format", "json").out), query


def test_the_model_scores_without_a_service():
    [code] = examples("model.md", "python")
    exec(code, names := {})
    assert [leg.leg for leg in names["score"].legs] == ["latent", "handcrafted", "user"]


def test_the_post_message_is_valid():
    [message] = examples("architecture.md", "json")
    assert decode(message.encode(), PostMessage).post.is_source
