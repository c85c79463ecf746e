"""The GPU's code. Where there is no GPU, its arithmetic runs on the CPU, in half precision too."""

import numpy as np
import pytest
import torch

import invented
from hearsay_model import predict
from hearsay_model.devices import in_parts_that_fit
from hearsay_model.encoder import encoder
from hearsay_model.encoder.sentence_model import SentenceModel
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.network.batch import Batch
from hearsay_model.offline import Model
from hearsay_shared.errors import HearsayError

CPU = torch.device("cpu")
THREADS = [invented.thread(f"t{size}", size, size % 2) for size in (1, 2, 5, 8, 33, 50)]


def assert_agree(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert one.p_rumor == pytest.approx(other.p_rumor, abs=0.01)
        odds = one.baseline + sum(leg.effect for leg in one.legs)
        assert 1 / (1 + np.exp(-odds)) == pytest.approx(one.p_rumor, abs=0.002)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(model):
    assert_agree(Model(device="cuda").score(THREADS), model.score(THREADS))


def test_half_precision_agrees_with_the_cpus_arithmetic(model, monkeypatch):
    expected = model.score(THREADS)
    monkeypatch.setattr(
        encoder, "ExportedModel", lambda weights: SentenceModel(weights, CPU).half()
    )
    monkeypatch.setattr(predict, "precision_for", lambda _: torch.autocast("cpu", torch.half))
    found = Model(device="cpu").score(THREADS)
    assert found != expected
    assert_agree(found, expected)


def at_most_two(work):
    def limited(*arguments):
        [batch] = (each for each in arguments if isinstance(each, list))
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return work(*arguments)

    return limited


def test_a_batch_of_windows_that_runs_out_of_memory_is_split(model, monkeypatch):
    expected = [each.p_rumor for each in model.score(THREADS)]
    monkeypatch.setattr(Batch, "of", at_most_two(Batch.of))
    assert [each.p_rumor for each in model.score(THREADS)] == pytest.approx(expected, abs=1e-6)


def test_a_batch_of_texts_that_runs_out_of_memory_is_split(model, monkeypatch):
    whole = SentenceModel(EncoderWeights.of(model.bundle), CPU)
    texts = ["a", "b c d", "e f", "g h i j", "k"]
    expected = whole.read(texts).vectors
    monkeypatch.setattr(SentenceModel, "_read", at_most_two(SentenceModel._read))
    assert whole.read(texts).vectors == pytest.approx(expected, abs=1e-4)


def test_a_gpu_with_no_room_for_one_is_a_clear_error():
    def run(_):
        raise torch.OutOfMemoryError

    with pytest.raises(HearsayError, match="HEARSAY_DEVICE=cpu"):
        in_parts_that_fit(run, [1, 2, 3])
