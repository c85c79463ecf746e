"""Real services for the tests: one Postgres and one Kafka broker for the whole run."""

import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path
from typing import NamedTuple

import hypothesis
import pytest
from sqlalchemy import text

import invented
from deployments import connect, messages
from hearsay.channels import open_channels
from hearsay.cli.app import main
from hearsay.runners.alerter import Alerter
from hearsay.runtime.signals import ending_signals
from hearsay.settings import Settings, load_settings
from hearsay.stages.aggregator import Aggregator
from hearsay.stages.features import FeatureWorker
from hearsay.stages.names import AlertScope
from hearsay.stages.scorer import Scorer
from hearsay.store.database import open_database
from hearsay_model.offline import Model
from hearsay_model.training import data_split
from loopback.bluesky import BlueskyServer
from loopback.receiver import Receiver
from loopback.x import XServer
from servers import secure_listeners, write_certificates
from stack.broker import broker, free_port, missing_tools, usual_configuration

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# The user's own settings must not reach a test.
for name in list(os.environ):
    if name.startswith("HEARSAY_") and not name.startswith("HEARSAY_TEST_"):
        del os.environ[name]
# Nor may a test reach a real service by default.
os.environ["HEARSAY_X_API_URL"] = os.environ["HEARSAY_BLUESKY_API_URL"] = "https://unset.invalid"
os.environ["HEARSAY_JETSTREAM_URL"] = "ws://unset.invalid"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("HEARSAY_TEST_NO_SKIPS") and "cuda" not in item.keywords:
        report.outcome = "failed"
        report.longrepr = f"Only CUDA tests may skip here. {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def _private_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HEARSAY_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def new_database_url(tmp_path_factory):
    """Makes empty databases."""
    with open_database(Settings(home=tmp_path_factory.mktemp("postgres"))) as server:

        def create(options=""):
            name = f"test_{uuid.uuid4().hex}"
            with server.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as admin:
                admin.execute(text(f"CREATE DATABASE {name} {options}"))
            return server.url.set(database=name).render_as_string()

        yield create


@pytest.fixture
def database(new_database_url, monkeypatch):
    """An empty database, which commands use too."""
    url = new_database_url()
    monkeypatch.setenv("HEARSAY_DATABASE_URL", url)
    with connect(url) as database:
        yield database


@pytest.fixture(scope="session")
def java():
    if missing := missing_tools():
        pytest.skip(f"real Kafka needs {' and '.join(missing)}")


@pytest.fixture(scope="session")
def kafka_address(java, tmp_path_factory, certificates, secure_ports):
    port = free_port()
    configuration = secure_listeners(usual_configuration(port), certificates, secure_ports)
    with broker(tmp_path_factory.mktemp("kafka"), port, configuration) as address:
        yield address


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return write_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def secure_ports():
    """Further listeners of the tests' broker."""
    return {"SASL_SSL": free_port(), "SSL": free_port()}


def _serve(server, monkeypatch):
    with server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def receiver(monkeypatch):
    yield from _serve(Receiver(), monkeypatch)


@pytest.fixture
def x_server(monkeypatch):
    yield from _serve(XServer(), monkeypatch)


@pytest.fixture
def bluesky_server(monkeypatch):
    yield from _serve(BlueskyServer(), monkeypatch)


def real_file(name):
    path = min(Path(os.environ.get("HEARSAY_TEST_DATA", "")).glob(name), default=None)
    if path is None:
        pytest.skip(f"needs {name} in the folder that HEARSAY_TEST_DATA names")
    return path


@pytest.fixture(scope="session")
def real_pheme():
    return real_file("pheme*.tar.gz")


@pytest.fixture(scope="session")
def real_rumoureval():
    return real_file("rumoureval2019.tar.gz")


@pytest.fixture(scope="session")
def real_sample():
    return real_file


@pytest.fixture(scope="session")
def real_events(real_pheme, tmp_path_factory):
    """The folder of the three smaller events."""
    folder, root = tmp_path_factory.mktemp("real"), "all-rnr-annotated-threads"
    events = ("germanwings-crash", "ottawashooting", "sydneysiege")
    members = [f"{root}/{event}-all-rnr-threads" for event in events]
    subprocess.run(["tar", "-xf", real_pheme, "-C", folder, *members], check=True)
    return folder / root


@pytest.fixture(scope="session")
def real_event(real_events):
    return real_events / "germanwings-crash-all-rnr-threads"


@pytest.fixture(scope="session")
def model():
    return Model(device="cpu")


@pytest.fixture(scope="session")
def features(model):
    return FeatureWorker(model.bundle, "cpu")


@pytest.fixture
def feed(database, model, features, receiver, monkeypatch):
    """Runs changes through every stage, and gives the webhook's new messages."""
    monkeypatch.setenv("HEARSAY_MIN_REACH", "0")
    scorer = Scorer(database, model.bundle, "cpu")

    def feed(*changes, live=True, may_notify=True, deliver=True):
        sent = messages(changes, live=live, may_notify=may_notify)
        scorer.process(features.process(Aggregator(database).process(sent)))
        alerter, before = Alerter(database, load_settings(), AlertScope.ALL), len(receiver.taken)
        alerter.catch_up()
        webhook = open_channels(load_settings())[1]
        while deliver and alerter.notifier.deliver(webhook):
            pass
        return receiver.messages()[before:]

    return feed


@pytest.fixture
def tiny_data(monkeypatch):
    """Lets a training run on far fewer threads than a useful model needs."""
    monkeypatch.setattr(data_split, "FEWEST_WITHOUT_INVENTED", 2)


@pytest.fixture
def second_model(hearsay, pheme, tmp_path, tiny_data):
    """The folder of a model that was trained on the invented event `flood`."""
    hearsay("train", pheme, "--hold-out", "fire", *invented.QUICK, "--out", tmp_path / "second")
    return tmp_path / "second"


@pytest.fixture
def pheme(tmp_path):
    """Invented: 2 events, 20 threads and 60 posts."""
    return invented.write_pheme(tmp_path / "pheme")


@pytest.fixture
def rumoureval(tmp_path):
    """Invented: 10 rumors whose replies have stances."""
    return invented.write_rumoureval(tmp_path / "rumoureval")


class Run(NamedTuple):
    code: int
    out: str
    err: str

    def failed_with(self, cause):
        lines = self.err.splitlines()
        return self.code != 0 and not self.out and len(lines) == 1 and cause in lines[0]


@pytest.fixture
def hearsay(monkeypatch, capsys):
    """Runs a command in this process, which saves loading torch each time."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hearsay", *map(str, arguments)])
        handlers = {number: signal.getsignal(number) for number in ending_signals()}
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        out, err = capsys.readouterr()
        code = stopped.value.code
        return Run(1, out, f"{err}{code}\n") if isinstance(code, str) else Run(code or 0, out, err)

    return run
