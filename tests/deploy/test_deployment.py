"""The compose file, without a Docker engine: the client reads it, and its commands run here."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg2
import pytest

from chaos.postgres import Postgres
from deployments import eventually
from live import RUMOR
from stack.broker import broker, free_port
from stack.processes import running

ROOT = Path(__file__).parents[2]
ONE_OFF = {"migrate", "cli"}


def works(client):
    return shutil.which(client[0]) and not subprocess.run([*client, "version"]).returncode


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text(
        'HEARSAY_KEYWORDS="harbor, dam break"\nHEARSAY_MIN_REACH=0\nHEARSAY_JETSTREAM_URL=ws://jetstream.invalid'
    )
    subprocess.run([sys.executable, ROOT / "deploy/passwords.py"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def services(project):
    clients = list(filter(works, (["docker", "compose"], ["docker-compose"])))
    if not clients:
        pytest.skip("needs Docker's compose client")
    command = [*clients[0], "--profile=*", "config", "--format=json"]
    environment = {name: os.environ[name] for name in ("PATH", "HOME")}
    return json.loads(subprocess.check_output(command, cwd=project, env=environment))["services"]


def test_passwords_are_made_once_and_kept_private(project):
    before = (project / ".env").read_text()
    subprocess.run([sys.executable, ROOT / "deploy/passwords.py"], cwd=project, check=True)
    assert (project / ".env").read_text() == before
    assert len(set(re.findall("(?m)^[A-Z_]+=([0-9a-f]{48})$", before))) == 4
    assert (project / ".env").stat().st_mode & 0o777 == 0o600


def test_every_service_is_pinned_unprivileged_checked_and_on_loopback(services):
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    images = re.findall(r"(?m)^FROM (\S+)", dockerfile)
    images += [each["image"] for each in services.values() if each.get("pull_policy") != "never"]
    assert all(re.search(r":\d+\.\d+", image) for image in images)
    assert re.findall(r"(?m)^USER (\S+)", dockerfile) == ["472", "10001"]
    assert [services[name]["user"] for name in ("kafka", "postgres")] == ["appuser", "postgres"]
    assert {name for name, each in services.items() if "healthcheck" not in each} == ONE_OFF
    ports = [port for each in services.values() for port in each.get("ports", ())]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 3
    for name in ("kafka", "postgres", "grafana"):
        assert [volume["type"] for volume in services[name]["volumes"]] == ["volume"]
    for stage in ("features", "scorer"):
        assert services[f"{stage}-gpu"]["command"] == ["worker", stage]
        assert services[f"{stage}-gpu"]["environment"]["HEARSAY_DEVICE"] == "cuda"


def test_each_image_is_built_once_and_settings_reach_their_services(services):
    built = [each["image"] for each in services.values() if "build" in each]
    local = {each["image"] for each in services.values() if each.get("pull_policy") == "never"}
    assert sorted(built) == sorted(local)
    assert services["bluesky"]["environment"]["HEARSAY_JETSTREAM_URL"] == "ws://jetstream.invalid"
    assert services["grafana"]["environment"]["GF_PLUGINS_PREINSTALL_AUTO_UPDATE"] == "false"
    assert services["scorer"]["environment"]["HEARSAY_DATABASE_URL"].endswith("?sslmode=disable")


def test_each_command_runs_with_its_environment(services, java, bluesky_server, tmp_path):
    ports = {port: free_port() for port in ("9092", "9093", "5432", "8000")}

    def here(value, metrics=0):
        """Translate a container's names, ports and folders to this machine's."""
        value = re.sub(r"0\.0\.0\.0|\b(kafka|postgres)(?=:\d)", "127.0.0.1", value)
        numbers = ports | {"9100": metrics}
        value = re.sub(r"\b(9092|9093|5432|8000|9100)\b", lambda m: str(numbers[m[0]]), value)
        return value.replace("/var/lib/kafka/", "")

    metrics = {name: free_port() for name in services}

    def environment(name):
        own = {k: here(v, metrics[name]) for k, v in services[name]["environment"].items()}
        return os.environ | own | bluesky_server.environment

    def command(name, *arguments):
        return [sys.executable, "-m", "hearsay", *map(here, arguments or services[name]["command"])]

    def healthy(name):
        _, program, *rest = (here(v, metrics[name]) for v in services[name]["healthcheck"]["test"])
        program = sys.executable if program == "python" else program
        return subprocess.run([program, *rest], capture_output=True).returncode == 0

    properties = "".join(
        f"{key.removeprefix('KAFKA_').lower().replace('_', '.')}={here(value)}\n"
        for key, value in services["kafka"]["environment"].items()
    )
    lasting = ("aggregator", "features", "scorer", "alerter", "console", "bluesky")
    with ExitStack() as cleanup:
        password = services["postgres"]["environment"]["POSTGRES_PASSWORD"]
        cleanup.enter_context(Postgres(tmp_path, ports["5432"], password))
        cleanup.enter_context(broker(tmp_path / "kafka", ports["9092"], properties))
        assert (healthy("kafka"), healthy("postgres"), healthy("scorer")) == (True, True, False)
        subprocess.run(command("migrate"), env=environment("migrate"), check=True)
        processes = {}
        for name in lasting:
            if name == "bluesky":
                eventually(lambda: all(map(healthy, processes)))
            started = running(command(name), tmp_path / f"{name}.log", environment(name))
            processes[name] = cleanup.enter_context(started)
        eventually(lambda: bluesky_server.connected)
        bluesky_server.post(RUMOR)
        eventually(lambda: "Likely rumor" in (tmp_path / "alerter.log").read_text())
        assert healthy("bluesky")
        subprocess.run(command("cli"), env=environment("cli"), check=True)

        console = f"http://127.0.0.1:{ports['8000']}"
        token = services["console"]["environment"]["HEARSAY_CONSOLE_TOKEN"]
        assert httpx.get(console).status_code == 401
        assert RUMOR in httpx.get(console, headers={"authorization": f"Bearer {token}"}).text
        measured = httpx.get(f"http://127.0.0.1:{metrics['scorer']}/metrics").text
        assert 'hearsay_handled_total{stage="scorer"} 1.0' in measured

        subprocess.run(command("cli", "grafana", "write", str(tmp_path / "grafana")), check=True)
        written = json.loads((tmp_path / "grafana/datasources/hearsay.yaml").read_text())
        [source] = written["datasources"]
        variable = source["secureJsonData"]["password"].lstrip("$")
        login = f"{source['user']}:{services['grafana']['environment'][variable]}"
        address = f"{here(source['url'])}/{source['jsonData']['database']}"
        reader = psycopg2.connect(f"postgresql://{login}@{address}")
        (cursor := reader.cursor()).execute("SELECT text FROM claims")
        assert cursor.fetchall() == [(RUMOR,)]
        reader.close()

        for process in processes.values():
            process.terminate()
        assert {name: each.wait(120) for name, each in processes.items()} == dict.fromkeys(
            lasting, 0
        )
    assert not any(password in (tmp_path / f"{name}.log").read_text() for name in lasting)
