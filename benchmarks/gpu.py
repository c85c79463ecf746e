"""A benchmark of the encoder and the network on a GPU: their speed, and the drift from CPU scores.

    python benchmarks/gpu.py PHEME [--device cuda]

Every post is encoded, and every window of the schedule is scored and explained. The other features,
Kafka and Postgres run on the CPU, and are not timed.
"""

import argparse
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from timeit import timeit

import numpy as np

from hearsay_model.bundle import Bundle
from hearsay_model.devices import pick_device
from hearsay_model.encoder.encoder import Encoder
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.features.featurizer import Featurizer
from hearsay_model.legs import latent
from hearsay_model.legs.leg import TextModels
from hearsay_model.predict import Predictor
from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.errors import HearsayError
from hearsay_shared.threads import scheduled_windows

RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    device, bundle = pick_device(arguments.device), Bundle.load()
    conversations = read_dataset([arguments.path]).conversations
    posts = [post for each in conversations for post in each.posts]
    windows = [window for each in conversations for window in scheduled_windows(each.posts)]

    def run(name: str) -> tuple[Callable[[], object], np.ndarray]:
        predictor = Predictor(bundle, name)
        features = Featurizer.for_bundle(bundle, name).featurize(windows)
        scores = np.array([each.p_rumor for each in predictor.predict_flat(features)])
        return lambda: predictor.predict_flat(features), scores

    def encode() -> float:
        models = TextModels(Encoder(EncoderWeights.of(bundle), device))  # Its caches are empty.
        return timeit(lambda: latent.measure(posts, models), number=1)

    predict, scores = run(arguments.device)
    # Both steps end by copying their results back, which waits for the GPU.
    encoder = statistics.median(encode() for _ in range(RUNS))
    network = statistics.median(timeit(predict, number=1) for _ in range(RUNS))
    print(
        f"{device}: {len(posts):,} posts in {encoder:.2f} s of the encoder and {network:.2f} s of "
        f"the network: {len(posts) / (encoder + network):,.0f} posts/s"
    )
    differences = np.abs(scores - run("cpu")[1])
    print(
        f"From the CPU's scores: {differences.mean():.4f} on average, {differences.max():.4f} at "
        f"most, and {np.mean(differences <= 0.01):.2%} within 0.01"
    )


if __name__ == "__main__":
    try:
        main()
    except HearsayError as error:
        sys.exit(f"bench: {error}")
