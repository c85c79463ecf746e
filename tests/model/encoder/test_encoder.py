import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from huggingface_hub import snapshot_download
from msgspec.structs import replace
from transformers import AutoModel, AutoTokenizer

from hearsay_model.bundle import ENCODER_FILE, SHIPPED, Bundle, Replies
from hearsay_model.encoder.encoder import Encoder
from hearsay_model.encoder.sentence_model import SentenceModel
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.offline import Model
from hearsay_model.training.invented import read_invented
from hearsay_shared.errors import HearsayError
from invented import QUICK

CPU = torch.device("cpu")
TEXTS = [each.posts[0].text for each in read_invented()[::80]] + ["", "é 😱", "long " * 900]


def sources(encoder, texts):
    return encoder.encode(texts, [True] * len(texts))


@pytest.fixture(scope="module")
def encoder(model):
    return Encoder(EncoderWeights.of(model.bundle), CPU)


@pytest.fixture
def folder(model, tmp_path):
    """A copy of what the shipped model downloads."""
    settings = model.bundle.settings.encoder
    patterns = ["config.json", "tokenizer.json", "model.safetensors"]
    cached = snapshot_download(settings.name, revision=settings.revision, allow_patterns=patterns)
    return shutil.copytree(cached, tmp_path / "encoder")


def test_eight_bits_give_nearly_the_readings_of_sentence_transformers(encoder, model):
    found, expected = (
        encoder.read(TEXTS),
        SentenceModel(EncoderWeights.of(model.bundle), CPU).read(TEXTS),
    )
    assert (found.vectors * expected.vectors).sum(1).min() > 0.999
    assert found.logits == pytest.approx(expected.logits, abs=0.2)
    assert np.corrcoef(found.marks.ravel(), expected.marks.ravel())[0, 1] > 0.99


def test_the_three_files_that_version_0_1_downloaded_are_enough(encoder, model, folder):
    for file in folder.iterdir():
        if file.name not in ("config.json", "tokenizer.json", "model.safetensors"):
            shutil.rmtree(file) if file.is_dir() else file.unlink()
    settings = replace(model.bundle.settings.encoder, name=str(folder), revision=None)
    found = SentenceModel(EncoderWeights(settings, model.bundle.encoder_file), CPU).read(TEXTS[-6:])
    assert found.logits == pytest.approx(encoder.read(TEXTS[-6:]).logits, abs=0.2)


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

    deep = Encoder(EncoderWeights.named("shipped", Replies.TRANSFORMER), CPU)
    source, reply, reordered = deep.encode(texts, is_source)
    assert np.allclose(source, reply, atol=1e-5)
    assert not np.allclose(reply, reordered, atol=1e-3)


def test_cached_vectors_are_reused_only_for_the_same_texts_and_weights(folder, tmp_path):
    def encode(name="shipped"):
        return sources(Encoder(EncoderWeights.named(name), CPU, tmp_path / "cache"), ["one", "two"])

    first = encode()
    [file] = (tmp_path / "cache").iterdir()
    written = file.stat().st_mtime_ns
    assert np.array_equal(encode(), first)
    assert file.stat().st_mtime_ns == written
    assert not np.allclose(encode(str(folder)), first)
    file.write_bytes(file.read_bytes()[:100])
    assert np.array_equal(encode(), first)


def test_a_model_on_an_encoder_from_a_folder_notices_when_the_folder_changes(
    hearsay, pheme, folder, tmp_path, tiny_data
):
    out = tmp_path / "model"
    assert hearsay("train", pheme, "--encoder", folder, *QUICK, "--out", out).code == 0
    [score] = Model(out).score(["Sources say the mayor has quit"])
    assert (score.kind, len(score.legs)) == (None, 5)
    with pytest.raises(HearsayError, match="no head for stance"):
        Model(out).stances(["No"])
    with (folder / "model.safetensors").open("r+b") as file:
        file.seek(-2, 2)
        file.write(b"\1\2")
    with pytest.raises(HearsayError, match="has changed since the model was trained"):
        Model(out)


def test_the_tuned_weights_are_under_the_bundles_checksum_and_version(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    bundle = Bundle.load(folder)
    (folder / ENCODER_FILE).write_bytes((folder / ENCODER_FILE).read_bytes()[:-1] + b"?")
    with pytest.raises(HearsayError, match=f"{ENCODER_FILE} does not match its checksum"):
        Bundle.load(folder)
    with pytest.raises(HearsayError, match="has changed since the model was opened"):
        SentenceModel(EncoderWeights.of(bundle), CPU)
    (folder / ENCODER_FILE).unlink()
    with pytest.raises(HearsayError, match=f"No such file.*{ENCODER_FILE}"):
        Bundle.load(folder)

    settings = bundle.settings
    other = replace(settings.encoder, tuning=replace(settings.encoder.tuning, sha256="0" * 64))
    assert Bundle.of(replace(settings, encoder=other), b"", None).version != bundle.version


def test_an_encoder_without_its_vocabulary_is_refused(folder):
    for path in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        path.unlink()
    with pytest.raises(HearsayError, match="vocabulary"):
        Encoder(EncoderWeights.named(str(folder)), CPU)


def test_a_cache_that_cannot_be_written_is_a_clear_error(model, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(HearsayError, match="Not a directory; set XDG_CACHE_HOME"):
        Encoder(EncoderWeights.of(model.bundle), CPU)


def test_onnx_runtime_is_told_to_report_nothing_before_it_loads():
    program = """
import os, sys
def hook(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(hook)
import hearsay_model.encoder.exported
"""
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment) == b"1\n"
