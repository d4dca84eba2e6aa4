"""Apache Kafka as one KRaft node with both roles, run from jars that Maven resolves."""

import hashlib
import os
import shutil
import uuid
from pathlib import Path

from schemas.errors import ServiceError
from workers.stack.cache import cached
from workers.stack.child import Child
from workers.stack.ports import LOOPBACK, free_port
from workers.stack.programs import JAVA, MAVEN, NO_SERVER_NEEDED, java_home, locate
from workers.stack.server import Server

_POM = Path(__file__).with_name("pom.xml")
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"

# The broker shares a small machine with the workers: one collector thread, and only the quick compiler.
_JVM = (
    "-Xms96m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.awt.headless=true",
    "-Djava.net.preferIPv4Stack=true",
    "-Dlog4j2.disableJmx=true",
    "-Dlog4j2.configurationFile=log4j2.properties",
)

_SETTINGS: dict[str, object] = {
    "node.id": 1,
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "CLIENT",
    "listener.security.protocol.map": "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "log.dirs": "data",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 2,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1_000,
    # A killed broker may register again only once its old session has run out.
    "broker.session.timeout.ms": 4_000,
    "broker.heartbeat.interval.ms": 500,
    "num.network.threads": 2,
    "num.io.threads": 2,
    "background.threads": 2,
    "group.coordinator.threads": 1,
    "log.cleaner.dedupe.buffer.size": 16 << 20,
}


class KafkaServer(Server):
    """Clients use the listener named CLIENT."""

    name = "Kafka"
    _ready_line = "Kafka Server started"

    def _prepare(self) -> list[str | Path]:
        java: list[str | Path] = [locate(JAVA), *_JVM, "-cp", jars() / "*"]
        controller = f"{LOOPBACK}:{free_port()}"
        listeners = {
            "listeners": f"CLIENT://{self.address},CONTROLLER://{controller}",
            "advertised.listeners": f"CLIENT://{self.address}",
            "controller.quorum.voters": f"1@{controller}",
        }
        file = self.directory / "server.properties"
        file.write_text(
            "".join(f"{key}={value}\n" for key, value in (_SETTINGS | listeners | self.settings).items())
        )
        shutil.copyfile(_POM.with_name("log4j2.properties"), self.directory / "log4j2.properties")
        if not (self.directory / "data" / "meta.properties").exists():
            tool = [*java, "kafka.tools.StorageTool", "format", "-t", uuid.uuid4().hex[:22], "-c", file]
            _run(Child(tool, self.log, directory=self.directory), "formatting Kafka's folder")
        return [*java, "kafka.Kafka", file]


def jars() -> Path:
    """The folder of the broker's jars, which is fetched once for each version of `pom.xml`."""
    return cached(f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}", "Kafka", _resolve)


def _resolve(folder: Path) -> None:
    shutil.copyfile(_POM, folder / "pom.xml")
    maven = Child(
        [locate(MAVEN), "--batch-mode", _COPY_JARS, "-DincludeScope=runtime", "-DoutputDirectory=."],
        folder / "maven.log",
        directory=folder,
        environment={**os.environ, "JAVA_HOME": java_home(locate(JAVA))},
    )
    _run(maven, "fetching Kafka's jars with Maven")


def _run(tool: Child, doing: str) -> None:
    try:
        if tool.wait():
            raise ServiceError(f"{doing} {tool.obituary()}. {NO_SERVER_NEEDED}")
    finally:
        tool.kill()
