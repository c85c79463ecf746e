"""TLS for a Postgres on another machine. libpq's own default verifies nothing."""

import os
import ssl
from pathlib import Path

import certifi
from sqlalchemy import URL

from hearsay.hosts import is_loopback

TLS_ADVICE = (
    "name its authority with ?sslrootcert=FILE in HEARSAY_DATABASE_URL, or on a private network "
    "add ?sslmode=disable"
)


def with_verified_tls(url: URL) -> URL:
    """Demand a trusted certificate, unless the server is on this machine or a mode is stated."""
    if _setting(url, "sslmode") or _is_local(url):
        return url
    query = {"sslmode": "verify-full"}
    if not (_setting(url, "sslrootcert") or Path("~/.postgresql/root.crt").expanduser().exists()):
        # The OpenSSL inside psycopg2's wheel does not know where this machine keeps its own.
        query["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    return url.update_query_dict(query)


def _is_local(url: URL) -> bool:
    stated = url.normalized_query.get("host", ())
    hosts = ",".join(stated) or url.host or os.environ.get("PGHOST", "")
    if not hosts and _setting(url, "service"):  # Its file can name any host.
        return False
    # SQLAlchemy allows a port after a host in the query.
    return all(
        not host or host[0] in "/@" or is_loopback(host) or is_loopback(host.partition(":")[0])
        for host in f"{hosts},{_setting(url, 'hostaddr')}".split(",")
    )


def _setting(url: URL, name: str) -> str:
    return ",".join(url.normalized_query.get(name, ())) or os.environ.get(f"PG{name.upper()}", "")
