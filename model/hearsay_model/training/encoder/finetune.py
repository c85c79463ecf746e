"""The encoder's fine-tuning, through sentence-transformers. Importing this takes seconds."""

import random
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import torch
from datasets import Dataset
from more_itertools import chunked
from msgspec.structs import replace
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from torch import Tensor, nn
from torch.nn import functional
from transformers import PrinterCallback, TrainerCallback, TrainerState

from hearsay_model.bundle import ENCODER_FILE, EncoderSettings, Tuning, checksum_of
from hearsay_model.encoder.readings import KINDS, SCORE, STANCES
from hearsay_model.encoder.sentence_model import SentenceModel
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.training.checkpoints import Checkpoints, write_atomically
from hearsay_model.training.encoder.labeled_texts import LabeledText
from hearsay_model.training.encoder.word_marks import fit_marks
from hearsay_model.training.progress import Progress
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import NO_CLASS, Kind, class_of
from hearsay_shared.scores import digests_of

_BATCH_SIZE = 64
_TOKENS = 80
# An encoder that has its heads already moves gently, so that it keeps what it knows.
_FIRST_RATE, _LATER_RATE = 1e-4, 3e-5
_HEAD_FACTOR = 120
"""The heads read vectors of length 1, so their weights have far to go."""
_SCORE_WEIGHT = 2
_SECONDS_BETWEEN_CHECKPOINTS = 120
_DONE_FILE = "encoder.json"


def finetune(
    start: EncoderWeights,
    texts: Sequence[LabeledText],
    epochs: int,
    seed: int,
    device: torch.device,
    checkpoints: Checkpoints,
    progress: Progress,
) -> EncoderWeights:
    """Return the tuned encoder, whose file lies among the checkpoints.

    A call with the same arguments resumes an interrupted one.
    """
    folder = checkpoints.folder_for(start.settings, start.revision(), texts, epochs, seed)
    if not (folder / _DONE_FILE).exists():
        torch.manual_seed(seed)
        model = SentenceModel(start, device)
        if is_new := not start.file:
            model.add_heads()
        rate = _FIRST_RATE if is_new else _LATER_RATE
        _train(model, texts, rate, epochs, seed, folder, progress)
        with torch.autocast("cpu", torch.bfloat16, enabled=_in_bfloat16(device)):
            fit_marks(model.eval(), texts, is_new, seed, progress)
        content = model.pack(digests_of((each.name for each in texts), start.learned()))
        (folder / ENCODER_FILE).write_bytes(content)

        before, replies = start.settings.tuning, sum(bool(each.stance) for each in texts)
        tuning = Tuning(
            sha256=checksum_of(folder / ENCODER_FILE),
            texts=len(texts) - replies + (before.texts if before else 0),
            replies=replies + (before.replies if before else 0),
            epochs=epochs,
            learning_rate=rate,
            seed=seed,
        )
        settings = replace(start.settings, revision=model.revision, tuning=tuning)
        write_atomically(folder / _DONE_FILE, msgspec.json.encode(settings))
    settings = msgspec.json.decode((folder / _DONE_FILE).read_bytes(), type=EncoderSettings)
    return EncoderWeights(settings, folder / ENCODER_FILE)


def _train(
    encoder: SentenceModel,
    texts: Sequence[LabeledText],
    rate: float,
    epochs: int,
    seed: int,
    folder: Path,
    progress: Progress,
) -> None:
    model, inputs = encoder.model, [each.text for each in texts]
    for name, module in model.named_modules():
        if isinstance(module, nn.Dropout) and name.endswith("attention.self.dropout"):
            module.p = 0  # It is the costliest dropout, and the others are enough.
    # Fused attention trains a third slower on a CPU, and has given NaN on a GPU.
    encoder.network.set_attn_implementation("eager")
    lengths = [min(len(each), _TOKENS) for each in encoder.tokenizer.encode_batch_fast(inputs)]
    batches = _batches(lengths, epochs, seed)
    arguments = SentenceTransformerTrainingArguments(
        output_dir=str(folder),
        num_train_epochs=1,  # The batches hold every epoch.
        batch_sampler=partial(_fixed_batches, batches),
        learning_rate=rate,
        learning_rate_mapping={rf"^model\.{len(model) - 2}\.": rate * _HEAD_FACTOR},
        warmup_steps=max(len(batches) // 20, 1),
        weight_decay=0.01,
        bf16=_in_bfloat16(model.device),
        use_cpu=model.device.type == "cpu",
        seed=seed,
        save_strategy="no",
        save_total_limit=2,
        logging_strategy="no",
        disable_tqdm=True,
        report_to="none",
        dataloader_pin_memory=False,
    )
    labels = [[float(e.chance), class_of(e.kind), class_of(e.stance)] for e in texts]
    trainer = _Trainer(
        model,
        arguments,
        Dataset.from_dict({"text": inputs, "label": labels}),
        loss=_Loss(model, texts),
        callbacks=[_Reporter(progress)],
    )
    trainer.remove_callback(PrinterCallback)
    # The trainer writes its state last, so a checkpoint that has it is whole.
    saved = [file.parent for file in folder.glob("checkpoint-*/trainer_state.json")]
    latest = max(saved, key=lambda each: int(each.name.partition("-")[2]), default=None)
    whole, model.max_seq_length = model.max_seq_length, _TOKENS
    trainer.train(resume_from_checkpoint=str(latest) if latest else None)
    model.max_seq_length = whole
    if not all(weights.isfinite().all() for weights in model.parameters()):
        raise HearsayError("the fine-tuning diverged; try another --seed")


def _in_bfloat16(device: torch.device) -> bool:
    """Say whether the device is a CPU with bfloat16 instructions, which train twice as fast."""
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(map(capabilities.get, ("avx512_bf16", "amx_bf16")))


def _batches(lengths: Sequence[int], epochs: int, seed: int) -> list[list[int]]:
    """Return every epoch's batches. Each holds texts of like length, which halves the work."""
    rng, batches = random.Random(seed), []
    for _ in range(epochs):
        order = sorted(range(len(lengths)), key=lambda index: (lengths[index], rng.random()))
        epoch = list(chunked(order, _BATCH_SIZE))
        batches += rng.sample(epoch, len(epoch))
    return batches


def _fixed_batches(batches: list[list[int]], *_: object, **__: object) -> Any:
    """Act as the batch sampler. A checkpoint pickles this function, so it cannot be a lambda."""
    return batches


class _Loss(nn.Module):
    """The sum of the cross-entropies of the heads for which a text has a label."""

    def __init__(self, model: SentenceTransformer, texts: Sequence[LabeledText]) -> None:
        super().__init__()
        self.model = model
        # Rare kinds count for more, halfway to weighing the same as the common ones.
        counts = torch.tensor([max(sum(each.kind is kind for each in texts), 1) for kind in Kind])
        weights = counts.rsqrt() * counts.sum() / counts.sqrt().sum()
        self._kind_weights = weights.to(model.device)

    def forward(self, features: list[dict[str, Tensor]], labels: Tensor) -> Tensor:
        logits = self.model(features[0])["logits"].float()
        chance, kind, stance = labels.T
        score = functional.binary_cross_entropy_with_logits(
            logits[:, SCORE], chance, (kind != NO_CLASS).float(), reduction="sum"
        )
        entropy = partial(functional.cross_entropy, reduction="sum")
        kinds = entropy(logits[:, KINDS], kind.long(), self._kind_weights)
        stances = entropy(logits[:, STANCES], stance.long())
        return (_SCORE_WEIGHT * score + kinds + stances) / _BATCH_SIZE


class _Trainer(SentenceTransformerTrainer):
    def add_model_card_callback(self, default_args_dict: dict[str, Any]) -> None:
        """Write no model card: it would quote the user's texts, and ask the hub about them."""


class _Reporter(TrainerCallback):
    """A callback that shows progress, and asks for a checkpoint now and then and at the end."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._saved_at = time.monotonic()

    def on_train_begin(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        name = "Resuming the fine-tuning" if state.global_step else "Fine-tuning the encoder"
        self._progress.step(name, state.max_steps - state.global_step)

    def on_step_end(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self._progress.advance()
        due = time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_CHECKPOINTS
        if due or state.global_step == state.max_steps:
            control.should_save, self._saved_at = True, time.monotonic()
