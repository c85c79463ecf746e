"""The baseline for Hearsay's speed: a sentence transformer that embeds each post."""

import multiprocessing
import random
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from hearsay_model.text.words import clean
from hearsay_shared.posts import Post

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SAMPLE = 3_000
_WARM_UP = 200


def baseline_rate(posts: Sequence[Post]) -> float:
    """Return the posts a second that a fresh process embeds on all cores, once it is warm."""
    sample = random.Random(0).sample(posts, min(len(posts), SAMPLE))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_encode, [clean(post.text) for post in sample]).result()


def _encode(texts: list[str]) -> float:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model = SentenceTransformer(MODEL, device="cpu")
    model.encode(texts[:_WARM_UP])
    started = time.monotonic()
    model.encode(texts)
    return len(texts) / (time.monotonic() - started)
