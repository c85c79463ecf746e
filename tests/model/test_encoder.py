import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from huggingface_hub import snapshot_download
from transformers import AutoModel, AutoTokenizer

from hearsay_model.bundle import EncoderSettings, Replies
from hearsay_model.encoder import Encoder
from hearsay_model.training.invented import read_invented
from hearsay_shared.errors import HearsayError

CPU = torch.device("cpu")
TEXTS = [each.posts[0].text for each in read_invented()[::40]] + ["", "é 😱", "long " * 900]


def sources(encoder, texts):
    return encoder.encode(texts, [True] * len(texts))


@pytest.fixture(scope="module")
def encoder(model):
    return Encoder(model.bundle.settings.encoder, CPU)


@pytest.fixture
def folder(model, tmp_path):
    """A copy of what the shipped model downloads."""
    settings = model.bundle.settings.encoder
    patterns = ["config.json", "tokenizer.json", "model.safetensors"]
    cached = snapshot_download(settings.name, revision=settings.revision, allow_patterns=patterns)
    return shutil.copytree(cached, tmp_path / "encoder")


def test_eight_bits_give_nearly_the_vectors_of_the_published_model(encoder, folder):
    tokenizer, published = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    for text, found in zip(TEXTS[-20:], sources(encoder, TEXTS[-20:]), strict=True):
        pieces = tokenizer(text, truncation=True, max_length=512, return_tensors="pt")
        expected = published(**pieces, output_hidden_states=True).hidden_states[6][0].mean(0)
        assert torch.cosine_similarity(torch.from_numpy(found), expected, 0) > 0.99


def test_a_vector_does_not_depend_on_its_batch(encoder):
    alone = np.concatenate([sources(encoder, [text]) for text in TEXTS])
    assert np.abs(sources(encoder, TEXTS) - alone).max() < 1e-6


def test_a_reply_is_the_mean_of_its_word_pieces(encoder, folder):
    text = "Unverifiable!! isn't it?"
    ids = AutoTokenizer.from_pretrained(folder)(text, add_special_tokens=False)["input_ids"]
    mean = AutoModel.from_pretrained(folder).get_input_embeddings().weight[ids].mean(0).detach()
    found, empty = encoder.encode([text, ""], [False, False])
    assert found == pytest.approx((mean / mean.norm()).numpy(), abs=1e-6)
    assert not empty.any()


def test_replies_skip_the_transformer_unless_the_bundle_asks_for_it(encoder):
    texts, is_source = ["dog bites man", "dog bites man", "man bites dog"], [True, False, False]
    source, reply, reordered = encoder.encode(texts, is_source)
    assert np.allclose(reply, reordered, atol=1e-6)
    assert not np.allclose(source, reply, atol=1e-2)

    deep = Encoder(EncoderSettings(replies=Replies.TRANSFORMER), CPU)
    source, reply, reordered = deep.encode(texts, is_source)
    assert np.allclose(source, reply, atol=1e-5)
    assert not np.allclose(reply, reordered, atol=1e-3)


def test_cached_vectors_are_reused_only_for_the_same_texts_and_settings(tmp_path):
    def encode(**settings):
        return sources(Encoder(EncoderSettings(**settings), CPU, tmp_path), ["one", "two"])

    first = encode()
    [file] = tmp_path.iterdir()
    written = file.stat().st_mtime_ns
    assert np.array_equal(encode(), first)
    assert file.stat().st_mtime_ns == written
    assert not np.allclose(encode(layers=1), first)
    file.write_bytes(file.read_bytes()[:100])
    assert np.array_equal(encode(), first)


def test_an_encoder_can_come_from_a_folder(encoder, folder):
    found = sources(Encoder(EncoderSettings(str(folder)), CPU), TEXTS[:3])
    assert np.array_equal(found, sources(encoder, TEXTS[:3]))


@pytest.mark.parametrize(("layers", "cause"), [(6, "tokenizer.json"), (None, "vocabulary")])
def test_an_encoder_without_its_vocabulary_is_refused(folder, layers, cause):
    for path in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        path.unlink()
    with pytest.raises(HearsayError, match=cause):
        Encoder(EncoderSettings(str(folder), layers=layers), CPU)


def test_onnx_runtime_is_told_to_report_nothing_before_it_loads():
    program = """
import os, sys
def hook(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(hook)
import hearsay_model.transformer.bert_cpu
"""
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment) == b"1\n"
