"""A thread's explanation, as a short report or as JSON."""

import json
from collections.abc import Iterable
from datetime import UTC
from typing import TypeVar

import msgspec
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hearsay.cli.terminal import counted, excerpt, open_console, plain_table, printable
from hearsay.store.explanations import Explanation
from hearsay_shared.posts import Post
from hearsay_shared.scores import FeatureEffect, LegEffect, PostEffect, Unit

TOP_FEATURES = 6
TOP_POSTS = 4

Part = TypeVar("Part", LegEffect, FeatureEffect, PostEffect)


def print_report(explanation: Explanation) -> None:
    console = open_console()
    score, model = explanation.score, explanation.model
    source = explanation.posts[explanation.thread_id]
    facts = [explanation.origin, explanation.event, counted(explanation.post_count, "post")]
    heading = f"Thread {explanation.thread_id} ({', '.join(filter(None, facts))})"
    console.print(printable(heading), style="bold")
    byline = f"{_name(source)}, {source.posted_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    console.print(Padding(f"{byline}\n{excerpt(source.text, 600)}", (0, 2), expand=False))

    likely = score.p_rumor >= model.threshold
    verdict = "Likely rumor" if likely else "Below the alert threshold"
    console.print(f"\n{verdict}: {score.p_rumor:.0%}", style="bold red" if likely else "bold")
    console.print(f"Model {model.version} alerts at {model.threshold:.0%}.")
    if explanation.alerted_at and not likely:
        console.print("An earlier score raised an alert.")
    console.print(
        f"If it is a rumor: {score.p_true:.0%} true, {score.p_false:.0%} false, "
        f"{score.p_unverified:.0%} unverified. On a new event this is near chance: no verdict."
    )

    sections = {
        "Legs": _legs(explanation),
        "Strongest features": _features(explanation),
        "Posts that mattered most": _posts(explanation),
    }
    for title, table in sections.items():
        if table.row_count:
            console.print(f"\n{title}", style="bold")
            console.print(table)
    if (read := len(score.posts)) < explanation.post_count:
        console.print(f"  The model read {read}: the source, and the earliest and latest replies.")
    console.print(
        "\nEffect: the push toward (+) or away from (-) rumor, in log-odds, against an average "
        "thread.\nAttention: where the model looked.",
        style="dim",
    )


def print_json(explanation: Explanation) -> None:
    score, declared = explanation.score, explanation.model.features
    document = {
        "thread_id": explanation.thread_id,
        "origin": explanation.origin,
        "event": explanation.event,
        "post_count": explanation.post_count,
        "model_version": explanation.model.version,
        "threshold": explanation.model.threshold,
        "alerted_at": explanation.alerted_at,
        **msgspec.structs.asdict(score),
        "legs": _strongest(score.legs),
        "features": [
            {**msgspec.structs.asdict(each), "label": declared[each.leg, each.feature].label}
            for each in _strongest(score.features)
        ],
        "posts": [
            {
                **msgspec.structs.asdict(each),
                "author": (post := explanation.posts[each.post_id]).author.handle,
                "text": post.text,
                "posted_at": post.posted_at,
            }
            for each in _strongest(score.posts)
        ],
    }
    print(json.dumps(msgspec.to_builtins(document), indent=2))


def _legs(explanation: Explanation) -> Table:
    labels = {leg.name: leg.label for leg in explanation.model.legs}
    table = plain_table("effect", "attention", "leg", right=2)
    for leg in _strongest(explanation.score.legs):
        table.add_row(*_weights(leg), printable(f"{labels[leg.leg]} ({leg.leg})"))
    return table


def _features(explanation: Explanation) -> Table:
    declared = explanation.model.features
    table = plain_table("effect", "attention", "feature", "source", "replies (mean)", right=2)
    for each in _strongest(explanation.score.features)[:TOP_FEATURES]:
        feature = declared[each.leg, each.feature]
        source = _value(each.value, feature.unit)
        if feature.unit is Unit.FLAG and each.value is not None:
            source = "yes" if each.value else "no"
        replies = _value(each.reply_mean, feature.unit) if explanation.post_count > 1 else "-"
        table.add_row(*_weights(each), printable(feature.label), source, replies)
    return table


def _posts(explanation: Explanation) -> Table:
    table = plain_table("effect", "attention", "post", right=2)
    for each in _strongest(explanation.score.posts)[:TOP_POSTS]:
        post = explanation.posts[each.post_id]
        name = f"{_name(post)} (source)" if post.is_source else _name(post)
        table.add_row(*_weights(each), Text.assemble((f"{name}: ", "dim"), excerpt(post.text, 200)))
    return table


def _strongest(parts: Iterable[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: -abs(part.effect))


def _weights(part: LegEffect | FeatureEffect | PostEffect) -> tuple[Text, str]:
    effect = Text(f"{part.effect:+z.2f}", "red" if part.effect > 0 else "blue")
    return effect, "-" if part.attention is None else f"{part.attention:.0%}"


def _value(value: float | None, unit: Unit) -> str:
    if value is None:
        return "unknown"
    if unit is Unit.FLAG:
        return f"{value:.0%} yes"
    if unit is Unit.DAYS:
        return f"{value / 365.25:.1f} years" if value >= 365 else counted(round(value), "day")
    if unit is Unit.COUNT:
        return f"{value:,.0f}" if value >= 10 or value.is_integer() else f"{value:.1f}"
    return f"{value:z,.2f}"


def _name(post: Post) -> str:
    return f"@{printable(post.author.handle)}" if post.author.handle else "unknown author"
