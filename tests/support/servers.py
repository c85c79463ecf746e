"""Certificates, and Kafka's listeners as a managed service offers them."""

import trustme
from cryptography.hazmat.primitives import serialization as formats

KAFKA_USER, KAFKA_PASSWORD = "hearsay", "invented-kafka-password"


def write_certificates(folder):
    """`ca.pem`, `stranger.pem`, and `own.pem` with the servers' key and certificate."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "stranger.pem")
    own = authority.issue_cert("127.0.0.1", "db.invalid")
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
