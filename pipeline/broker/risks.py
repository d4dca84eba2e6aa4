"""Settings of a topic that put the guarantees at risk, each with the command that mends it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ladderline.schemas import limits
from ladderline.schemas.config import KafkaConfig

KINDS = ("expiry", "replicas", "clock", "size")
USUAL_BATCH_BYTES = 1_048_588  # Kafka's default for max.message.bytes
NO_EXPIRY = {"retention.ms": "-1", "retention.bytes": "-1"}
CLOCK_BOUND = "message.timestamp.after.max.ms"
CLOCK_BOUND_MS = 3_600_000  # as Kafka 4 has by default
SAFE_REPLICAS, SAFE_IN_SYNC = 3, 2
_LOOSEST_CLOCK_BOUND_MS = 86_400_000


class Topic(NamedTuple):
    name: str
    settings: Mapping[str, str]
    replicas: int  # of the partition with the fewest

    @property
    def lacks_in_sync(self) -> bool:
        return self.replicas >= SAFE_REPLICAS and int(self.settings["min.insync.replicas"]) < SAFE_IN_SYNC


class Risk(NamedTuple):
    kind: str
    text: str
    is_urgent: bool  # records can be lost, and one command mends it


def mending(config: KafkaConfig, topic: str, settings: Mapping[str, object]) -> str:
    pairs = ",".join(f"{name}={value}" for name, value in settings.items())
    return (
        f"run `kafka-configs.sh --bootstrap-server {config.bootstrap_servers[0]} --alter "
        f"--entity-type topics --entity-name {topic} --add-config {pairs}`"
    )


def risks_of_log(config: KafkaConfig, log: Topic) -> Iterator[Risk]:
    name, settings, _ = log
    bounds = [f"{key}={settings[key]}" for key, never in NO_EXPIRY.items() if settings[key] != never]
    if bounds and not config.allow_expiry:
        text = (
            f"topic {name} has {' and '.join(bounds)}: once its records expire, no ladder can be refilled "
            f"or rebuilt; {mending(config, name, NO_EXPIRY)}"
        )
        yield Risk("expiry", text, True)
    bound = settings.get(CLOCK_BOUND)
    is_bounded = bound is not None and int(bound) <= _LOOSEST_CLOCK_BOUND_MS
    if not is_bounded and settings["message.timestamp.type"] != "LogAppendTime":
        cure = {CLOCK_BOUND: CLOCK_BOUND_MS} if bound else {"message.timestamp.type": "LogAppendTime"}
        text = f"topic {name} takes any timestamp, so a fast clock can send matches from the future"
        yield Risk("clock", f"{text}; {mending(config, name, cure)}", False)


def risks_of_size(config: KafkaConfig, topics: list[Topic]) -> Iterator[Risk]:
    for name, settings, _ in topics:
        if (limit := int(settings["max.message.bytes"])) < limits.COMMAND_BYTES:
            text = f"topic {name} has max.message.bytes={limit}, too few for the largest records"
            yield Risk(
                "size", f"{text}; {mending(config, name, {'max.message.bytes': USUAL_BATCH_BYTES})}", False
            )


def risks_of_copies(config: KafkaConfig, topics: list[Topic], brokers: int) -> Iterator[Risk]:
    for topic in topics:
        cure: dict[str, object] = {"min.insync.replicas": SAFE_IN_SYNC} if topic.lacks_in_sync else {}
        if topic.replicas > 1 and topic.settings.get("unclean.leader.election.enable") == "true":
            cure["unclean.leader.election.enable"] = "false"
        if cure:
            found = " and ".join(f"{key}={topic.settings[key]}" for key in cure)
            text = f"topic {topic.name} has {found}, so losing one broker can lose acknowledged records"
            yield Risk("replicas", f"{text}; {mending(config, topic.name, cure)}", True)
    if brokers > 1 and (few := [topic.name for topic in topics if topic.replicas < SAFE_REPLICAS]):
        text = f"with under {SAFE_REPLICAS} replicas of {', '.join(few)}, losing a broker can stop rating"
        yield Risk("replicas", f"{text} or lose records; add some with kafka-reassign-partitions.sh", False)
