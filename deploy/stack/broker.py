"""One real Apache Kafka node on loopback."""

import hashlib
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import platformdirs
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from hearsay_shared.errors import HearsayError
from stack.processes import await_server, running

_POM = Path(__file__).with_name("pom.xml")
_CONFIGURATION = """\
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=PLAINTEXT://127.0.0.1:{port}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{controller}
log.dirs=data
auto.create.topics.enable=false
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
"""


def missing_tools() -> list[str]:
    needed = ["java"] if _jar_folder().exists() else ["java", "mvn"]
    return [tool for tool in needed if not shutil.which(tool)]


def fetch_jars() -> Path:
    """Return the folder of Kafka's jars, which Maven fills on first use."""
    if missing := missing_tools():
        raise HearsayError(f"Kafka needs Java 17+ and Maven; not found: {' '.join(missing)}")
    jars = _jar_folder()
    if not jars.exists():
        jars.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=jars.parent) as draft:
            shutil.copy(_POM, draft)
            _run(["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies"], Path(draft))
            Path(draft, "target", "dependency").rename(jars)
    return jars


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def usual_configuration(port: int) -> str:
    return _CONFIGURATION.format(port=port, controller=free_port())


@contextmanager
def broker(folder: Path, port: int, configuration: str | None = None) -> Iterator[str]:
    """Run a broker whose data stays in the folder, and yield its address once it answers."""
    java = [
        "java",
        "-Xmx512m",
        "-XX:+UseSerialGC",
        "-Djava.net.preferIPv4Stack=true",
        "-Dlog4j2.level=WARN",
        f"--class-path={fetch_jars()}/*",
    ]
    folder.mkdir(parents=True, exist_ok=True)
    settings, log = "server.properties", folder / "kafka.log"
    (folder / settings).write_text(configuration or usual_configuration(port))
    if not (folder / "data" / "meta.properties").exists():
        options = [f"--cluster-id={secrets.token_urlsafe(16)}", "--config", settings]
        _run([*java, "kafka.tools.StorageTool", "format", *options], folder)

    address = f"127.0.0.1:{port}"
    with running([*java, "kafka.Kafka", settings], log, cwd=folder) as process:
        connect = partial(KafkaAdminClient, bootstrap_servers=address, bootstrap_timeout_ms=1_000)
        await_server(process, connect, KafkaError, f"Kafka did not start; see {log}")
        yield address


def _jar_folder() -> Path:
    version = hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]
    return platformdirs.user_cache_path("hearsay") / f"kafka-{version}"


def _run(command: list[str], folder: Path) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = " ".join((result.stdout + result.stderr).split())[:400]
        raise HearsayError(f"{command[0]} failed: {cause}")
