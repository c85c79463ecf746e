"""Settings, read from `HEARSAY_*` environment variables. An empty variable counts as unset."""

import re
from pathlib import Path

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from hearsay_shared.errors import HearsayError

_BROKER = re.compile(r"(?:\[[0-9a-fA-F:]+\]|[\w.-]+)(?::(\d{1,5}))?")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HEARSAY_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("hearsay"))
    database_url: SecretStr | None = None
    kafka: str | None = None
    topic_prefix: str = Field(default="hearsay.", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    model: Path | None = None
    device: str = "auto"

    @property
    def vector_cache(self) -> Path:
        return self.home / "vectors"

    @field_validator("home", "model")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:\d)?", device := device.strip().lower()):
            raise ValueError("expected auto, cpu, cuda or cuda:N")
        return device

    @field_validator("kafka")
    @classmethod
    def _broker_list(cls, brokers: str | None) -> str | None:
        if brokers is None:
            return None
        addresses = []
        for address in brokers.split(","):
            address = re.sub("(?i)^(kafka|plaintext)://", "", address.strip())
            match = _BROKER.fullmatch(address)
            if not match or int(match[1] or 0) > 65535:
                raise ValueError("expected HOST:PORT, or several with commas between them")
            addresses.append(address if match[1] else f"{address}:9092")
        return ",".join(addresses)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        name, cause = str(problem["loc"][0]).upper(), problem["msg"].removeprefix("Value error, ")
        raise HearsayError(f"HEARSAY_{name} is not valid: {cause}") from None
