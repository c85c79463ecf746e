"""The TLS and SASL settings of both Kafka clients."""

import ssl
from dataclasses import dataclass, field

from hearsay.settings import Settings
from hearsay_shared.errors import HearsayError


@dataclass(frozen=True)
class Security:
    """How a client checks the broker and signs in to it."""

    tls: ssl.SSLContext | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    mechanism: str = "PLAIN"

    @classmethod
    def of(cls, settings: Settings) -> "Security":
        """Read the settings. Any of them turns TLS on, so no password travels in the clear."""
        username, password = settings.kafka_username, settings.kafka_password
        if bool(username) != bool(password):
            raise HearsayError("HEARSAY_KAFKA_USERNAME and HEARSAY_KAFKA_PASSWORD go together")
        implied = bool(username or settings.kafka_ca_file or settings.kafka_cert_file)
        tls = implied if settings.kafka_tls is None else settings.kafka_tls
        secret = password.get_secret_value() if password else None
        return cls(_context(settings) if tls else None, username, secret, settings.kafka_mechanism)

    @property
    def options(self) -> dict[str, object]:
        """The same settings as arguments for kafka-python."""
        protocol = "SSL" if self.tls else "PLAINTEXT"
        if not self.username:
            return {"security_protocol": protocol, "ssl_context": self.tls}
        return {
            "security_protocol": f"SASL_{protocol}",
            "ssl_context": self.tls,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
        }


def _context(settings: Settings) -> ssl.SSLContext:
    """Return a context that checks the broker's certificate and its name."""
    setting = "HEARSAY_KAFKA_CA_FILE"
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            setting = "HEARSAY_KAFKA_CERT_FILE and its key"
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password="")
    except OSError as error:
        raise HearsayError(f"cannot read {setting}: {error.strerror or error}") from error
    return context
