"""A thread's explanation, as a short report or as JSON."""

import json
from collections.abc import Iterator, Sequence

import msgspec
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hearsay.display.terminal import counted, excerpt, open_console, plain_table, printable
from hearsay.display.wording import headline, strongest_first, utc_time, values_of
from hearsay.store.scores.explanations import Explanation
from hearsay_shared.posts import Post
from hearsay_shared.scores import (
    ENGLISH,
    NO_LANGUAGE,
    UNDETERMINED,
    FeatureEffect,
    Head,
    LegEffect,
    PostEffect,
    WordEffect,
)

TOP_FEATURES = 6
TOP_POSTS = 4
TOP_WORDS = 8

Words = Sequence[WordEffect] | None


def print_report(explanation: Explanation, head: Head = Head.RUMOR, words: Words = None) -> None:
    console = open_console()
    score = explanation.score
    source = explanation.posts[explanation.thread_id]
    facts = [explanation.origin, explanation.event, counted(explanation.post_count, "post")]
    facts.append(f"reach {explanation.reach:,}" if explanation.reach else None)
    heading = f"Thread {explanation.thread_id} ({', '.join(filter(None, facts))})"
    console.print(printable(heading), style="bold")
    byline = f"{_author(source)}, {utc_time(source.posted_at)}"
    console.print(Padding(f"{byline}\n{excerpt(source.text, 600)}", (0, 2), expand=False))
    console.print()
    for line in _conclusions(explanation, head):
        console.print(line)

    sections = {
        "Words of the source that mattered most": _words(words or ()),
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
    target = "rumor" if head is Head.RUMOR else f'"{score.leaning}"'
    console.print(
        f"\nEffect: the push toward (+) or away from (-) {target}, in log-odds, against an average "
        "thread.\nAttention: where the model looked.",
        style="dim",
    )
    if words:
        console.print("A word's effect is what the score loses without it.", style="dim")


def print_json(explanation: Explanation, head: Head = Head.RUMOR, words: Words = None) -> None:
    score, declared = explanation.score, explanation.model.features
    document = {
        "thread_id": explanation.thread_id,
        "origin": explanation.origin,
        "event": explanation.event,
        "post_count": explanation.post_count,
        "reach": explanation.reach,
        "claim_id": explanation.claim_id,
        "alert_status": explanation.alert_status,
        "model_version": explanation.model.version,
        "threshold": explanation.model.threshold,
        "alerted_at": explanation.alerted_at,
        **msgspec.structs.asdict(score),
        "veracity": score.veracity or UNDETERMINED,
        "head": head,
        "effects_toward": head if head is Head.RUMOR else score.leaning,
        **({} if words is None else {"words": words}),
        "legs": strongest_first(score.legs),
        "features": [
            {**msgspec.structs.asdict(each), "label": declared[each.leg, each.feature].label}
            for each in strongest_first(score.features)
        ],
        "posts": [
            {
                **msgspec.structs.asdict(each),
                "author": (post := explanation.posts[each.post_id]).author.handle,
                "text": post.text,
                "posted_at": post.posted_at,
            }
            for each in strongest_first(score.posts)
        ],
    }
    print(json.dumps(msgspec.to_builtins(document), indent=2))


def _conclusions(explanation: Explanation, head: Head) -> Iterator[Text | str]:
    score, model = explanation.score, explanation.model
    likely = model.alerts_on(score)
    if score.language != ENGLISH:
        found = "it has no words" if score.language == NO_LANGUAGE else f"likely {score.language}"
        yield Text(f"Not in English ({found}), so it raises no alert", "bold")
        yield f"The model reads only English. Its score, {score.p_rumor:.0%}, means little here."
    else:
        style = "bold red" if likely else "bold"
        yield Text(f"{headline(score, model)}: {score.p_rumor:.0%}", style)
        yield from (Text(f"  {printable(reason)}") for reason in score.reasons)
        yield f"Model {model.version} alerts at {model.threshold:.0%}."
    if explanation.alert_status == "retracted":
        yield "An earlier score raised an alert, which was retracted."
    elif explanation.alerted_at and not likely:
        yield "An earlier score raised an alert."
    if score.veracity:
        yield f"Veracity: likely {score.veracity} ({max(score.chances):.0%})."
    else:
        yield f"Veracity: {UNDETERMINED}. The model cannot tell true from false here."
    if head is Head.VERACITY and len(set(score.chances)) == 1:
        yield "It was trained without veracity labels, so it has no guess to explain."
    elif head is Head.VERACITY:
        yield (
            f"If it is a rumor, the model guesses {score.p_true:.0%} true, "
            f"{score.p_false:.0%} false and {score.p_unverified:.0%} unverified.\n"
            f'The effects below say why it leans to "{score.leaning}".'
        )


def _words(words: Sequence[WordEffect]) -> Table:
    table = plain_table("effect", "word", right=1)
    for each in strongest_first(words)[:TOP_WORDS]:
        table.add_row(_effect(each.effect), excerpt(each.words, 80))
    return table


def _legs(explanation: Explanation) -> Table:
    labels = {leg.name: leg.label for leg in explanation.model.legs}
    table = plain_table("effect", "attention", "leg", right=2)
    for leg in strongest_first(explanation.score.legs):
        table.add_row(*_figures(leg), printable(f"{labels[leg.leg]} ({leg.leg})"))
    return table


def _features(explanation: Explanation) -> Table:
    declared = explanation.model.features
    table = plain_table("effect", "attention", "feature", "source", "replies (mean)", right=2)
    for each in strongest_first(explanation.score.features)[:TOP_FEATURES]:
        feature = declared[each.leg, each.feature]
        source, replies = (value or "-" for value in values_of(each, feature.unit))
        table.add_row(*_figures(each), printable(feature.label), source, replies)
    return table


def _posts(explanation: Explanation) -> Table:
    table = plain_table("effect", "attention", "post", right=2)
    for each in strongest_first(explanation.score.posts)[:TOP_POSTS]:
        post = explanation.posts[each.post_id]
        name = f"{_author(post)} (source)" if post.is_source else _author(post)
        table.add_row(*_figures(each), Text.assemble((f"{name}: ", "dim"), excerpt(post.text, 200)))
    return table


def _figures(part: LegEffect | FeatureEffect | PostEffect) -> tuple[Text, str]:
    return _effect(part.effect), "-" if part.attention is None else f"{part.attention:.0%}"


def _effect(effect: float) -> Text:
    return Text(f"{effect:+z.2f}", "red" if effect > 0 else "blue")


def _author(post: Post) -> str:
    return f"@{printable(post.author.handle)}" if post.author.handle else "unknown author"
