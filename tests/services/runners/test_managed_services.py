"""TLS and SASL, on a real broker and a real database."""

import os
import uuid

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion
from sqlalchemy import make_url

import invented
from chaos.postgres import Postgres
from deployments import connect, eventually, messages
from hearsay.runners.kafka.offsets import Offsets
from hearsay.runners.kafka.publisher import Publisher
from hearsay.runners.kafka.topics import Topics, open_admin
from hearsay.settings import load_settings
from hearsay.stages.aggregator import Aggregator
from hearsay.stages.names import Stage
from hearsay.store.server.tls import with_verified_tls
from servers import KAFKA_PASSWORD, KAFKA_USER
from stack.broker import free_port
from stack.processes import running, worker_command

SASL = {"USERNAME": KAFKA_USER, "PASSWORD": KAFKA_PASSWORD}


@pytest.fixture(scope="module")
def database_url(tmp_path_factory, certificates):
    port, pem = free_port(), (certificates / "own.pem").read_bytes()
    with Postgres(tmp_path_factory.mktemp("tls"), port, "invented", pem):
        query = f"sslmode=verify-full&sslrootcert={certificates / 'ca.pem'}"
        yield f"postgresql://hearsay:invented@127.0.0.1:{port}/hearsay?{query}"


@pytest.fixture
def use(kafka_address, secure_ports, certificates, database_url, monkeypatch):
    def use(listener, host="127.0.0.1", **settings):
        monkeypatch.setenv("HEARSAY_DATABASE_URL", database_url)
        monkeypatch.setenv("HEARSAY_KAFKA", f"{host}:{secure_ports[listener]}")
        monkeypatch.setenv("HEARSAY_TOPIC_PREFIX", f"{uuid.uuid4().hex}.")
        for name, value in ({"CA_FILE": "ca.pem"} | settings).items():
            value = certificates / value if name.endswith("FILE") else value
            monkeypatch.setenv(f"HEARSAY_KAFKA_{name}", str(value))

    return use


@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        ("SASL_SSL", SASL),
        ("SASL_SSL", SASL | {"MECHANISM": "scram-sha-512"}),
        ("SSL", {"CERT_FILE": "own.pem"}),
    ],
)
def test_both_clients_get_through(use, kafka_address, database_url, tmp_path, listener, settings):
    admin = KafkaAdminClient(bootstrap_servers=kafka_address)
    user = UserScramCredentialUpsertion(KAFKA_USER, ScramMechanism.SCRAM_SHA_512, KAFKA_PASSWORD)
    admin.alter_user_scram_credentials([user])
    admin.close()
    use(listener, **settings)
    topics, log = Topics.of(load_settings()), tmp_path / "log"
    with open_admin(topics) as admin, running(worker_command("aggregator"), log, os.environ):
        publisher = Publisher(topics, Stage.AGGREGATOR)
        publisher.publish(messages(invented.thread(topics.prefix, 1)))
        publisher.close()
        eventually(lambda: Offsets(admin, topics).lags()[Stage.FEATURES])
    with connect(database_url) as database:
        assert database.rows("SELECT 1 FROM posts WHERE post_id = :id", id=topics.prefix)
        assert database.rows("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()") == [
            (True,)
        ]
    assert KAFKA_PASSWORD not in log.read_text()


@pytest.mark.parametrize(
    "wrong", [{"PASSWORD": "invented-wrong"}, {"CA_FILE": "stranger.pem"}, {"host": "localhost"}]
)
def test_a_wrong_password_authority_or_name_is_refused(use, hearsay, wrong, monkeypatch):
    monkeypatch.setattr("hearsay.runners.kafka.topics._CONTACT_MS", 1_500)
    use("SASL_SSL", **SASL | wrong)
    run = hearsay("worker", "scorer")
    assert run.failed_with("cannot reach Kafka")
    assert "invented" not in run.err


def test_half_a_login_or_an_absent_file_is_named(use, hearsay):
    use("SASL_SSL", USERNAME="a")
    assert hearsay("worker", "scorer").failed_with("go together")
    use("SASL_SSL", PASSWORD="a", CA_FILE="absent.pem")
    assert hearsay("worker", "scorer").failed_with("cannot read HEARSAY_KAFKA_CA_FILE")


def test_postgres_is_checked_against_its_authority(hearsay, database_url, monkeypatch):
    monkeypatch.setenv("HEARSAY_DATABASE_URL", database_url.replace("ca.pem", "stranger.pem"))
    assert hearsay("sql", "SELECT 1").failed_with("certificate verify failed")


def test_postgres_on_another_machine_is_verified_unless_the_url_states_a_mode(
    hearsay, database_url, certificates, monkeypatch, tmp_path
):
    def ask(url, *options):
        """The name says that it is another machine, and `hostaddr` leads to our own server."""
        url = url.partition("?")[0].replace("127.0.0.1", "db.invalid")
        monkeypatch.setenv(
            "HEARSAY_DATABASE_URL", "&".join([f"{url}?hostaddr=127.0.0.1", *options])
        )
        return hearsay("sql", "SELECT 1")

    assert ask(database_url).failed_with("certificate verify failed")
    assert ask(database_url, f"sslrootcert={certificates / 'ca.pem'}").code == 0
    assert hearsay("db", "backup", tmp_path / "backup").code == 0
    assert ask(database_url, "sslmode=require").code == 0
    with Postgres(tmp_path, free_port(), "invented") as plain:
        assert ask(plain.url()).failed_with("add ?sslmode=disable")
        assert ask(plain.url(), "sslmode=disable").code == 0


@pytest.mark.parametrize(
    ("address", "verified"),
    [
        *((local, False) for local in ("localhost/x", "[::1]/x", "/x", "/x?host=/run/postgresql")),
        *((remote, True) for remote in ("db.invalid/x", "192.0.2.1/x", "/x?host=db.invalid")),
        ("localhost/x?hostaddr=192.0.2.1", True),
        ("/x?host=localhost:5432&host=db.invalid:5432", True),
    ],
)
def test_which_addresses_count_as_another_machine(address, verified):
    url = with_verified_tls(make_url(f"postgresql://u@{address}"))
    assert (url.query.get("sslmode") == "verify-full") == verified


def test_a_server_of_ones_own_logs_no_failed_post(tmp_path):
    with Postgres(tmp_path, free_port(), "invented") as server, connect(server.url()) as database:
        database.rows("ALTER TABLE posts ADD CHECK (false)")
        Aggregator(database).process(messages([invented.post("a", text="Private words")]))
    assert "Private words" not in (tmp_path / "postgres.log").read_text()
