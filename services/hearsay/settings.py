"""Settings, read from `HEARSAY_*` environment variables. An empty variable counts as unset."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit, urlunsplit

import platformdirs
from pydantic import AnyUrl, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from hearsay.hosts import is_loopback
from hearsay_shared.errors import HearsayError

SHORTEST_TOKEN = 16
_BROKER = re.compile(r"(?:\[[0-9a-fA-F:]+\]|[\w.-]+)(?::(\d{1,5}))?")


class Settings(BaseSettings):
    """Everything that an operator can set."""

    model_config = SettingsConfigDict(env_prefix="HEARSAY_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("hearsay"))
    database_url: SecretStr | None = None
    kafka: str | None = None
    topic_prefix: str = Field(default="hearsay.", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    kafka_tls: bool | None = None
    kafka_ca_file: Path | None = None
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    model: Path | None = None
    device: str = "auto"

    retention_days: int | None = Field(default=None, ge=1, le=99_999)
    metrics_port: int | None = Field(default=None, ge=1, le=65_535)
    metrics_host: str = "127.0.0.1"
    public_url: str | None = None
    console_token: SecretStr | None = Field(default=None, min_length=SHORTEST_TOKEN)
    reader_password: SecretStr | None = None
    grafana_token: SecretStr | None = None

    min_reach: int = Field(default=3, ge=0)
    hourly_budget: int = Field(default=20, ge=1)
    silence_seconds: float = Field(default=60, ge=1, le=86_400)
    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    slack_url: SecretStr | None = None

    x_token: SecretStr | None = None
    x_daily_cap: int = Field(default=5_000, ge=1, le=10**9)
    x_compliance: bool = True
    x_api_url: str = "https://api.x.com"
    jetstream_url: str = "wss://jetstream.us-east.bsky.network/subscribe"
    bluesky_api_url: str = "https://public.api.bsky.app"

    @property
    def vector_cache(self) -> Path:
        return self.home / "vectors"

    @property
    def checkpoints(self) -> Path:
        return self.home / "checkpoints"

    @property
    def console_token_file(self) -> Path:
        return self.home / "console-token"

    @field_validator("home", "model", "kafka_ca_file", "kafka_cert_file", "kafka_key_file")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:\d)?", device := device.strip().lower()):
            raise ValueError("expected auto, cpu, cuda or cuda:N")
        return device

    @field_validator("webhook_url", "slack_url")
    @classmethod
    def _secret_address(cls, url: SecretStr | None) -> SecretStr | None:
        return url and SecretStr(web_address(url.get_secret_value(), "https", "http"))

    @field_validator("bluesky_api_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        return web_address(url, "https", "http")

    @field_validator("public_url")
    @classmethod
    def _site(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(web_address(url, "https", "http"))
        if parts.path != "/" or parts.query or parts.fragment or parts.username:
            raise ValueError("the console needs a host of its own, with no path after it")
        return f"{parts.scheme}://{parts.netloc}"

    @field_validator("kafka_mechanism", mode="before")
    @classmethod
    def _capitals(cls, name: str) -> str:
        return name.strip().upper()

    @field_validator("x_api_url")
    @classmethod
    def _address_for_a_token(cls, url: str) -> str:
        parts = urlsplit(url := web_address(url, "https", "http"))
        if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
            raise ValueError("the token goes over plain http only to this machine")
        return url

    @field_validator("jetstream_url")
    @classmethod
    def _socket_address(cls, url: str) -> str:
        parts = urlsplit(web_address(url, "wss", "ws"))
        return urlunsplit((*parts[:2], parts.path.rstrip("/") or "/subscribe", "", ""))

    @field_validator("x_token", "grafana_token", "console_token")
    @classmethod
    def _bare_token(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        if not (match := re.fullmatch(r"\s*(?:Bearer )?([!-~]+)\s*", token.get_secret_value())):
            raise ValueError("it holds a space or a character that no token has")
        return SecretStr(match[1])

    @field_validator("webhook_secret")
    @classmethod
    def _signing_key(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is None:
            return None
        key = secret.get_secret_value().strip().removeprefix("whsec_").rstrip("=")
        if not re.fullmatch("[A-Za-z0-9+/]{32,}", key) or len(key) % 4 == 1:
            raise ValueError("expected whsec_ and then 24 or more random bytes in base64")
        return SecretStr(key)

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


def web_address(url: str, *schemes: str) -> str:
    """Return the checked address. No error repeats it, since it can be a secret."""
    try:
        parsed = AnyUrl(url.strip())
        if parsed.scheme in schemes and parsed.host and parsed.host.encode("idna"):
            return str(parsed)
    except ValueError:
        pass
    raise ValueError(f"expected an address that starts with {schemes[0]}://")


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        name, cause = str(problem["loc"][0]).upper(), problem["msg"].removeprefix("Value error, ")
        raise HearsayError(f"HEARSAY_{name} is not valid: {cause}") from None
