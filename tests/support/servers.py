"""The Kafka and the Redis that a whole test run shares."""

from contextlib import closing, contextmanager
from dataclasses import dataclass

from ladderline.stack.kafka import KafkaServer
from ladderline.stack.ports import LOOPBACK
from ladderline.stack.redis import RedisServer


@dataclass(frozen=True)
class SharedKafka:
    address: str


@dataclass(frozen=True)
class SharedRedis:
    url: str


def docker_answers():
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


def _on_loopback(container):
    # Docker would publish on every interface, and `with_bind_ports` takes no address.
    container.ports = dict.fromkeys(container.ports, (LOOPBACK, None))
    return container


@contextmanager
def shared_kafka(directory):
    if docker_answers():
        from testcontainers.community.kafka import KafkaContainer

        container = (
            KafkaContainer()
            .with_kraft()
            .with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
            .with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "1000")
            # Its defaults are 3 and 2, with which a lone broker starts no transaction.
            .with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
            .with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
        )
        with _on_loopback(container):
            yield SharedKafka(container.get_bootstrap_server())
    else:
        with killed_at_exit(KafkaServer(directory)) as server:
            yield SharedKafka(server.address)


@contextmanager
def shared_redis(directory):
    if docker_answers():
        from testcontainers.community.redis import RedisContainer

        with _on_loopback(RedisContainer("redis:7")) as container:
            yield SharedRedis(
                f"redis://{container.get_container_host_ip()}:{container.get_exposed_port(6379)}/0"
            )
    else:
        with killed_at_exit(RedisServer(directory)) as server:
            yield SharedRedis(server.url)


@contextmanager
def killed_at_exit(server):
    """Starts a server whose data is not wanted afterward, so no time goes on a clean stop."""
    try:
        server.start()
        yield server
    finally:
        server.kill()
