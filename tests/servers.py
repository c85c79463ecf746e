"""Postgres and Kafka as a managed service offers them: over TCP, with TLS and passwords."""

import os
import signal
from contextlib import contextmanager

import psycopg2
import trustme
from cryptography.hazmat.primitives import serialization as formats

from deployments import eventually
from hearsay.store.embedded.programs import find_programs, server_account

KAFKA_USER, KAFKA_PASSWORD = "hearsay", "invented-kafka-password"


def write_certificates(folder):
    """`ca.pem`, `stranger.pem`, and `own.pem` with a key and a certificate for 127.0.0.1."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "stranger.pem")
    own = authority.issue_cert("127.0.0.1")
    key = formats.load_pem_private_key(own.private_key_pem.bytes(), None)
    pem = key.private_bytes(
        formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption()
    )
    (folder / "own.pem").write_bytes(pem + own.cert_chain_pems[0].bytes())
    return folder


def secure_listeners(configuration, certificates, ports):
    listeners = "".join(f"{name}://127.0.0.1:{port}," for name, port in ports.items())
    login = "org.apache.kafka.common.security"
    return f"""{configuration.replace("=PLAINTEXT://", f"={listeners}PLAINTEXT://")}
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location={certificates / "own.pem"}
ssl.truststore.type=PEM
ssl.truststore.location={certificates / "ca.pem"}
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config={login}.plain.PlainLoginModule required \
user_{KAFKA_USER}="{KAFKA_PASSWORD}";
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={login}.scram.ScramLoginModule required;
"""


@contextmanager
def postgres(folder, port, password, certificates=None):
    """A server with the user and the database `hearsay`. With certificates, it demands TLS."""
    cluster, log = folder / "cluster", folder / "postgres.log"
    programs = find_programs(server_account(cluster), None, folder)

    def hand_over(path):
        if programs.account:
            os.chown(path, programs.account.pw_uid, programs.account.pw_gid)

    cluster.mkdir(mode=0o700)
    hand_over(cluster)
    options = ("--username=hearsay", "--auth=trust", "--encoding=UTF8", "--no-sync")
    assert programs.start("initdb", *options, cluster=cluster, log=log).wait() == 0
    kind = "hostssl" if certificates else "host"
    rules = f"host template1 all 127.0.0.1/32 trust\n{kind} all all 127.0.0.1/32 scram-sha-256\n"
    (cluster / "pg_hba.conf").write_text(rules)
    settings = [f"--port={port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories="]
    if certificates:
        (key := cluster / "own.pem").write_bytes((certificates / "own.pem").read_bytes())
        key.chmod(0o600)
        hand_over(key)
        settings += ["--ssl=on", "--ssl_cert_file=own.pem", "--ssl_key_file=own.pem"]
    server = programs.start("postgres", *settings, "--fsync=off", cluster=cluster, log=log)
    try:
        eventually(lambda: "ready to accept" in log.read_text())
        admin = psycopg2.connect(host="127.0.0.1", port=port, user="hearsay", dbname="template1")
        admin.autocommit = True
        admin.cursor().execute("ALTER ROLE hearsay PASSWORD %s", [password])
        admin.cursor().execute("CREATE DATABASE hearsay")
        admin.close()
        yield
    finally:
        server.send_signal(signal.SIGINT)
        server.wait()
