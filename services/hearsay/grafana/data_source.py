"""Grafana's data source: Postgres, read through the read-only role."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from hearsay.hosts import is_loopback
from hearsay.store.operations.reader_role import READER
from hearsay_shared.errors import HearsayError

Json = dict[str, Any]

FOLDER = {"uid": "hearsay", "title": "Hearsay"}
DATA_SOURCE = {"type": "grafana-postgresql-datasource", "uid": "hearsay"}


def data_source(database_url: str, password: str, host: str | None = None) -> Json:
    """Build the data source from the URL's address and TLS settings, and never from its user."""
    url = urlsplit(database_url)
    query = {name: values[-1] for name, values in parse_qs(url.query).items()}
    if not (host := host or url.netloc.rpartition("@")[2]):
        raise HearsayError("the database's address names no host; give --database-host")
    # Grafana has no mode that only prefers TLS.
    mode = query.get("sslmode")
    if mode in (None, "allow", "prefer"):
        remote = "require" if mode else "verify-full"
        mode = "disable" if is_loopback(urlsplit(f"//{host}").hostname or "") else remote
    secrets = {"password": password}
    if (authority := query.get("sslrootcert", "system")) != "system":
        try:
            secrets["tlsCACert"] = Path(authority).read_text()
        except OSError as error:
            raise HearsayError(f"cannot read {authority}: {error.strerror}") from error
    return {
        **DATA_SOURCE,
        "name": "Hearsay",
        "access": "proxy",
        "url": host,
        "user": READER,
        "jsonData": {
            "database": unquote(url.path.lstrip("/")),
            "sslmode": mode,
            "tlsConfigurationMethod": "file-content",
            "postgresVersion": 1500,
            "maxOpenConns": 8,
        },
        "secureJsonData": secrets,
    }


def sql_query(sql: str) -> Json:
    return {
        "refId": "A",
        "datasource": DATA_SOURCE,
        "editorMode": "code",
        "format": "table",
        "rawQuery": True,
        "rawSql": "\n".join(line.strip() for line in sql.strip().splitlines()),
    }
