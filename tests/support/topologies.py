"""Private servers arranged as in production. Each block yields its servers and their config section.

with redis_cluster(tmp_path) as cluster:
    deployment = deploy(cluster.config(servers))
"""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import msgspec
import trustme
from cryptography.hazmat.primitives import serialization
from redis import Redis

from ladderline.stack.kafka import KafkaServer
from ladderline.stack.ports import LOOPBACK, free_port
from ladderline.stack.redis import RedisServer
from tests.support.deployment import config_for
from tests.support.servers import killed_at_exit
from tests.support.waiting import wait_for

_SLOTS = 16_384
_SERVICE = "ladderline"


@dataclass
class Topology:
    servers: list
    redis: dict
    kafka: dict | None = None
    sentinels: list = field(default_factory=list)

    def config(self, shared=None):
        """A ready Config. A topology of Redis alone takes its Kafka from the Config `shared`."""
        return config_for(
            kafka=self.kafka or (shared and msgspec.to_builtins(shared.kafka)), redis=self.redis
        )


class SentinelServer(RedisServer):
    name = "Sentinel"
    _ready_line = "+monitor"

    def _prepare(self):
        return [*super()._prepare(), "--sentinel"]


def _client(server):
    return Redis(LOOPBACK, server.port, decode_responses=True)


def _ask(server, *command):
    with _client(server) as client:
        return client.execute_command(*command)


@contextmanager
def redis_cluster(directory):
    """Three masters that share the slots."""
    with ExitStack() as running:
        nodes = []
        for number in range(3):
            settings = {"cluster-enabled": "yes", "cluster-port": free_port()}
            node = RedisServer(directory / f"node-{number}", settings=settings)
            running.enter_context(killed_at_exit(node))
            _ask(node, "CLUSTER", "ADDSLOTSRANGE", _SLOTS * number // 3, _SLOTS * (number + 1) // 3 - 1)
            _ask(node, "CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            for other in nodes:
                _ask(node, "CLUSTER", "MEET", LOOPBACK, other.port, other.settings["cluster-port"])
            nodes.append(node)
        wait_for(
            lambda: all(_ask(node, "CLUSTER INFO")["cluster_state"] == "ok" for node in nodes), "the cluster"
        )
        yield Topology(nodes, {"url": nodes[0].url, "cluster": True})


@contextmanager
def redis_sentinel(directory):
    """`servers` are a master and its replica. One sentinel promotes the replica if the master dies."""
    with ExitStack() as running:

        def start(kind, name, settings):
            return running.enter_context(killed_at_exit(kind(directory / name, settings=settings)))

        prompt = {"repl-diskless-sync-delay": 0}
        master = start(RedisServer, "master", prompt)
        replica = start(RedisServer, "replica", prompt | {"replicaof": f"{LOOPBACK} {master.port}"})
        wait_for(lambda: _ask(replica, "INFO")["master_link_status"] == "up", "the replica")
        watch = {
            "sentinel monitor": f"{_SERVICE} {LOOPBACK} {master.port} 1",
            "sentinel down-after-milliseconds": f"{_SERVICE} 3000",
            "sentinel failover-timeout": f"{_SERVICE} 5000",
        }
        sentinel = start(SentinelServer, "sentinel", watch)
        wait_for(lambda: _ask(sentinel, "SENTINEL", "REPLICAS", _SERVICE), "the sentinel to find the replica")
        # Nothing listens at the URL, so a client that ignores the sentinels cannot pass by luck.
        section = {"url": f"redis://{LOOPBACK}:{free_port()}/0", "sentinels": [sentinel.address]}
        yield Topology([master, replica], section | {"sentinel_service": _SERVICE}, sentinels=[sentinel])


@contextmanager
def kafka_cluster(directory, redis_url):
    """Three nodes, each a broker and a controller, that keep three replicas of a topic by default."""
    controllers, cluster_id = [f"{LOOPBACK}:{free_port()}" for _ in range(3)], secrets.token_hex(11)
    nodes = [KafkaServer(directory / f"kafka-{number}") for number in range(3)]
    for number, node in enumerate(nodes):
        node.cluster_id = cluster_id
        node.settings = {
            "node.id": number,
            "listeners": f"CLIENT://{node.address},CONTROLLER://{controllers[number]}",
            "controller.quorum.voters": ",".join(f"{at}@{each}" for at, each in enumerate(controllers)),
            "default.replication.factor": 3,
            "offsets.topic.replication.factor": 3,
        }
    with ExitStack() as running:
        for node in nodes:
            running.callback(node.kill)
        with ThreadPoolExecutor(3) as pool:  # none is ready until two are up
            list(pool.map(KafkaServer.start, nodes))
        yield Topology(nodes, {"url": redis_url}, {"bootstrap_servers": [node.address for node in nodes]})


@contextmanager
def secured_servers(directory):
    """`servers` are a Kafka behind SASL_SSL and a Redis behind TLS, with passwords and a new authority."""
    directory.mkdir(parents=True, exist_ok=True)
    authority, ca_file, identity = trustme.CA(), directory / "authority.pem", directory / "server.pem"
    authority.cert_pem.write_to_path(ca_file)
    # Java reads only PKCS #8 keys.
    certificate = authority.issue_cert(LOOPBACK, "localhost")
    identity.write_bytes(_pkcs8(certificate.private_key_pem.bytes()) + certificate.cert_chain_pems[0].bytes())
    kafka_password, redis_password = secrets.token_hex(12), secrets.token_hex(12)

    login = f'username="ladderline" password="{kafka_password}" user_ladderline="{kafka_password}"'
    kafka = KafkaServer(
        directory / "kafka",
        settings={
            "listener.security.protocol.map": "CLIENT:SASL_SSL,CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN",
            "sasl.mechanism.inter.broker.protocol": "PLAIN",
            "listener.name.client.plain.sasl.jaas.config": (
                f"org.apache.kafka.common.security.plain.PlainLoginModule required {login};"
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": identity,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": ca_file,
        },
    )
    redis = RedisServer(directory / "redis")
    redis.settings = {
        "port": 0,
        "tls-port": redis.port,
        "tls-cert-file": f'"{identity}"',
        "tls-key-file": f'"{identity}"',
        "tls-auth-clients": "no",
        "requirepass": redis_password,
    }
    with killed_at_exit(kafka), killed_at_exit(redis):
        yield Topology(
            [kafka, redis],
            redis={"url": f"rediss://{redis.address}/0", "password": redis_password, "ca_file": str(ca_file)},
            kafka={
                "bootstrap_servers": [kafka.address],
                "security_protocol": "SASL_SSL",
                "username": "ladderline",
                "password": kafka_password,
                "ca_file": str(ca_file),
            },
        )


def _pkcs8(pem):
    key = serialization.load_pem_private_key(pem, None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
