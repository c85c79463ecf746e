"""A trained model on disk: a folder with its settings, its network and its encoder's weights."""

import hashlib
import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Veracity
from hearsay_shared.scores import LegSpec, ModelInfo, TrainingData

FORMAT = 2
SHIPPED = Path(__file__).with_name("shipped")
SETTINGS_FILE = "settings.json"
WEIGHTS_FILE = "weights.safetensors"
ENCODER_FILE = "encoder.safetensors"


class Replies(StrEnum):
    """The way that replies become vectors. A source always goes through the transformer."""

    WORD_PIECES = "word-pieces"
    TRANSFORMER = "transformer"


class Tuning(Struct, frozen=True, forbid_unknown_fields=True):
    """The checksum of an encoder's fine-tuned weights, and the settings of their last tuning."""

    sha256: str
    texts: int
    replies: int
    epochs: int
    learning_rate: float
    seed: int


class EncoderSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The sentence encoder that a model uses."""

    name: str
    """The name or the folder of a sentence-transformers model, under any fine-tuned weights."""
    revision: str | None = None
    """The model's commit on the hub, or a checksum of its folder."""
    replies: Replies = Replies.WORD_PIECES
    layers: Annotated[int, Meta(ge=1)] | None = None
    """How many of the model's layers run, or None for all."""
    tuning: Tuning | None = None


class NetworkSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The shape of the attention network."""

    width: Annotated[int, Meta(ge=2, le=1024, multiple_of=2)] = 32
    heads: Annotated[int, Meta(ge=1)] = 2
    layers: Annotated[int, Meta(ge=0, le=24)] = 1
    reply_weight: Annotated[float, Meta(gt=0, le=1)] = 0.25
    """The weight of the replies' vectors and starting attention, where the source's is 1."""

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError("the width must be a multiple of the number of heads")


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings with which the network's weights were fitted."""

    seed: int = 0
    epochs: int = 5
    batch_size: int = 64
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = 1e-3
    feature_rate: float = 0.01
    """The learning rate of the features' tokens, which pooling dilutes among dozens."""
    leg_rate: float = 0.02
    """The learning rate of the attention that chooses among the legs."""
    weight_decay: float = 0.1
    feature_dropout: float = 0.5
    vector_dropout: float = 0.2
    """The dropout of legs over posts, whose many columns can learn an event by heart."""
    hiding: float = 0.2
    """The chance that training hides a window's profiles, and also each field of them."""
    rumor_weight: float = 1.0
    veracity_weight: float = 0.1
    invented_share: float = 0.5
    """The part of the loss that comes from the background, of which the invented posts are some."""
    background_weight: float = 0.6
    """The weight of a background post's error in log-odds, against a thread's cross-entropy."""


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    """The results on held-out threads. The scaling fitted to them is already in the weights."""

    held_out: Literal["events", "threads"]
    """What the folds left out. Threads, used if the data has one event, flatter every figure."""
    precision: float
    recall: float
    """Precision and recall are measured at the threshold as it was first chosen."""
    cut: float
    """The probability that divided rumors from the rest with the best macro-F1."""
    veracity_thresholds: dict[Veracity, Annotated[float, Meta(ge=0, le=1)]] = msgspec.field(
        name="verdicts"
    )
    """The least probability at which each veracity is stated. An absent one is never stated."""
    auc: float | None = None
    traffic_posts: int = 0
    """How many ordinary posts set the threshold, if any did."""


class BundleSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The content of a bundle's settings file."""

    format: int
    threshold: Annotated[float, Meta(ge=0, le=1)]
    encoder: EncoderSettings
    network: NetworkSettings
    recipe: Recipe
    calibration: Calibration
    weights_sha256: str
    legs: Annotated[tuple[LegSpec, ...], Meta(min_length=1)]
    training: TrainingData


@dataclass(frozen=True)
class Bundle:
    """A trained model: its settings, its network's weights and its encoder's file."""

    settings: BundleSettings
    weights: bytes
    version: str
    """A hash of the settings, and through them of all the weights."""
    encoder_file: Path | None
    """The fine-tuned weights. They are large, and most commands never read them."""

    @classmethod
    def of(cls, settings: BundleSettings, weights: bytes, encoder_file: Path | None) -> "Bundle":
        version = _version(msgspec.json.decode(msgspec.json.encode(settings)))
        return cls(settings, weights, version, encoder_file)

    @classmethod
    def load(cls, folder: Path | str | None = None) -> "Bundle":
        """Read and verify a bundle, by default the shipped one, or raise HearsayError."""
        folder = Path(folder or SHIPPED)
        damaged = f"the model at {folder} is damaged"
        try:
            if not folder.is_dir():
                raise HearsayError(f"there is no model at {folder}: expected a folder")
            document = json.loads((folder / SETTINGS_FILE).read_bytes())
            weights = (folder / WEIGHTS_FILE).read_bytes()
            if (found := msgspec.convert(document, _Header).format) not in range(1, FORMAT + 1):
                raise HearsayError(
                    f"the model at {folder} has format {found}, "
                    f"and this Hearsay reads formats 1 to {FORMAT}"
                )
            settings = msgspec.convert(document, BundleSettings)
            encoder_file = None
            if tuning := settings.encoder.tuning:
                encoder_file = folder.absolute() / ENCODER_FILE
                if checksum_of(encoder_file) != tuning.sha256:
                    raise HearsayError(f"{damaged}: {ENCODER_FILE} does not match its checksum")
        except OSError as error:
            raise HearsayError(
                f"cannot read the model: {error.strerror}: {error.filename}"
            ) from error
        except (ValueError, msgspec.ValidationError) as error:
            raise HearsayError(f"{damaged}: {SETTINGS_FILE}: {error}") from error
        if hashlib.sha256(weights).hexdigest() != settings.weights_sha256:
            raise HearsayError(f"{damaged}: {WEIGHTS_FILE} does not match its checksum")
        return cls(settings, weights, _version(document), encoder_file)

    @classmethod
    def find(cls, version: str, configured: Path | None) -> "Bundle":
        """Load the shipped bundle or the configured one, whichever has this version."""
        for folder in (None, configured):
            if (bundle := cls.load(folder)).version == version:
                return bundle
        raise HearsayError(
            f"this needs model {version}, which scored the thread; set HEARSAY_MODEL to its folder"
        )

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if self.encoder_file:
            with suppress(shutil.SameFileError):
                shutil.copyfile(self.encoder_file, folder / ENCODER_FILE)
        (folder / WEIGHTS_FILE).write_bytes(self.weights)
        document = msgspec.json.format(msgspec.json.encode(self.settings))
        (folder / SETTINGS_FILE).write_bytes(document + b"\n")

    @property
    def info(self) -> ModelInfo:
        settings = self.settings
        return ModelInfo(self.version, settings.threshold, settings.legs, settings.training)


def checksum_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


class _Header(Struct):
    format: int


def _version(document: object) -> str:
    """Hash the settings as written, so that neither layout nor a later default changes it."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:12]
