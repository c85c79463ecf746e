"""An invented story: a blast in a harbor town that doesn't exist. No account in it is real."""

import tomllib
from datetime import datetime, timedelta
from pathlib import Path

import msgspec
from msgspec import Struct

from hearsay_shared.datasets.dataset import Conversation, Dataset
from hearsay_shared.posts import Author, Post


class _Thread(Struct):
    id: str
    posts: list[tuple[int, str, str]]
    """Minutes into the story, account and text. The first is the source."""
    answers: dict[int, int] = {}
    """The index of each reply's parent by the reply's index, where the parent is not the source."""


class _Story(Struct):
    event: str
    starts_at: datetime
    accounts: dict[str, Author]
    threads: list[_Thread]


def read_demo() -> Dataset:
    with Path(__file__).with_suffix(".toml").open("rb") as file:
        story = msgspec.convert(tomllib.load(file), _Story, str_keys=True)
    conversations = []
    for thread in story.threads:
        ids = [thread.id, *(f"{thread.id}-{number}" for number in range(1, len(thread.posts)))]
        posts = [
            Post(
                id=ids[number],
                thread_id=thread.id,
                parent_id=ids[thread.answers.get(number, 0)] if number else None,
                text=text,
                posted_at=story.starts_at + timedelta(minutes=minute),
                author=msgspec.structs.replace(story.accounts[handle], handle=handle),
            )
            for number, (minute, handle, text) in enumerate(thread.posts)
        ]
        conversations.append(Conversation(thread.id, story.event, posts))
    return Dataset("demo", conversations)
