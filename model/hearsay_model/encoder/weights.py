"""The location and identity of an encoder's weights."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from safetensors import safe_open

from hearsay_model.bundle import SETTINGS_FILE, Bundle, EncoderSettings, Replies, checksum_of
from hearsay_shared.errors import HearsayError, reading_from

SHIPPED_NAME = "shipped"
LEARNED = "learned"  # The tensor that holds the hashes of the learned texts.


@dataclass(frozen=True)
class EncoderWeights:
    """A published sentence-transformers model, and any fine-tuned weights that go over it."""

    settings: EncoderSettings
    file: Path | None = None

    @classmethod
    def of(cls, bundle: Bundle) -> "EncoderWeights":
        return cls(bundle.settings.encoder, bundle.encoder_file)

    @classmethod
    def named(cls, name: str, replies: Replies = Replies.WORD_PIECES) -> "EncoderWeights":
        """Find the encoder that a user means: a bundle's, a folder's, or one on the hub."""
        folder = Path(name)
        if name == SHIPPED_NAME or (folder / SETTINGS_FILE).is_file():
            bundle = Bundle.load(None if name == SHIPPED_NAME else folder)
            return cls(replace(bundle.settings.encoder, replies=replies), bundle.encoder_file)
        name = str(folder.resolve()) if folder.is_dir() else name
        return cls(EncoderSettings(name, replies=replies))

    def revision(self) -> str | None:
        """Return the revision to load, or raise HearsayError if the model's folder has changed."""
        if not (folder := Path(self.settings.name)).is_dir():
            return self.settings.revision
        files = sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
        with reading_from(folder):
            sums = {
                file.as_posix(): checksum_of(folder / file)
                for file in files
                if not any(part.startswith(".") for part in file.parts)
            }
        found = hashlib.sha256(json.dumps(sums).encode()).hexdigest()
        if self.settings.revision not in (None, found):
            raise HearsayError(
                f"the encoder in {folder} has changed since the model was trained; "
                "put the old files back, or train again"
            )
        return found

    def learned(self) -> bytes:
        """Return the hashes of the texts that the encoder was fine-tuned on."""
        if self.file is None:
            return b""
        with safe_open(self.file, "numpy") as tensors:
            return bytes(tensors.get_tensor(LEARNED))
