"""The topics: their names, how they are created, and the check and repair of their settings."""

import asyncio
import logging
from collections.abc import Mapping
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    InvalidConfigurationError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)

from ladderline.pipeline.broker import risks
from ladderline.pipeline.broker.clients import KafkaAway, open_admin, open_directory
from ladderline.pipeline.broker.consumer import Directory
from ladderline.pipeline.broker.risks import Risk, Topic
from ladderline.schemas.config import KafkaConfig
from ladderline.schemas.errors import ServiceError

MATCHES, CHANGES, RATINGS, POLICIES, REJECTS, HOMES = (
    "matches",
    "rating-changes",
    "ratings",
    "policies",
    "rejects",
    "homes",
)
TICKETS, LOBBIES = "tickets", "lobbies"


class _Plan(NamedTuple):
    cleanup_policy: str
    time_limits: dict[str, str]  # settings that may be shorter, but not longer
    other_settings: Mapping[str, str] = {}


_EXPIRING, _COMPACTED = _Plan("delete", risks.EXPIRY_LIMITS), _Plan("compact", risks.COMPACTION_LIMITS)
_A_DAY_AND_AN_HOUR = {"retention.ms": str(risks.DAY_MS), "segment.ms": "3600000"}
_PLANS = {
    MATCHES: _Plan("delete", {risks.CLOCK_BOUND: str(risks.CLOCK_BOUND_MS)}, risks.NO_EXPIRY),
    CHANGES: _EXPIRING,
    RATINGS: _COMPACTED,
    POLICIES: _COMPACTED,
    REJECTS: _EXPIRING,
    HOMES: _Plan("compact", {}),
    # Waits are timed by one clock.
    TICKETS: _Plan("delete", _A_DAY_AND_AN_HOUR, {"message.timestamp.type": "LogAppendTime"}),
    LOBBIES: _Plan("delete", _A_DAY_AND_AN_HOUR),
}
_IN_SYNC = {"min.insync.replicas": str(risks.SAFE_IN_SYNC)}
_REFUSED_SETTING = (InvalidConfigurationError.errno, PolicyViolationError.errno)
_SET_ON_THE_TOPIC = 1  # Kafka's code for where a setting comes from
_TRIES = 100  # at 50 ms apart, while brokers hear of a change

_log = logging.getLogger(__name__)


def group_of(config: KafkaConfig) -> str:
    return f"{config.topic_prefix}raters"


class Topics(NamedTuple):
    """Those that exist."""

    batch_bytes: dict[str, int]  # the most that each takes at once, by its name without the prefix
    risks: list[Risk]


async def ensure_topics(config: KafkaConfig, *, repair: bool = False) -> Topics:
    """Creates those that are missing, and logs each risk. Raises as `inspect_topics` does.

    With `repair`, it also stops `matches` from expiring, or raises ServiceError, and gives each topic
    its limits of time. That is for raters: any other program's config may lack `allow_expiry`.
    """
    async with open_directory(config) as directory, open_admin(config) as admin:
        topics = _TopicAdmin(config, admin, directory)
        await topics.create_missing()
        found = await topics.described(list(topics.plans))
        if repair:
            found = [await topics.repaired(topic) for topic in found]
        report = topics.report(found)
    for risk in report.risks:
        _log.log(logging.WARNING if risk.is_urgent else logging.INFO, "%s", risk.text)
    return report


async def inspect_topics(config: KafkaConfig) -> Topics:
    """Changes nothing. Raises ServiceError for a topic whose cleanup policy would lose data."""
    async with open_directory(config) as directory, open_admin(config) as admin:
        topics = _TopicAdmin(config, admin, directory)
        return topics.report(await topics.described(list(await directory.placements(topics.plans))))


async def trim_log(config: KafkaConfig, partition: int, end: int) -> None:
    """Deletes the records before the offset `end` from a partition of `matches`."""
    async with open_admin(config) as admin:
        await admin.delete_records(
            {TopicPartition(config.topic_prefix + MATCHES, partition): RecordsToDelete(end)}
        )


class _TopicAdmin:
    """Topics are named with their prefix."""

    def __init__(self, config: KafkaConfig, admin: AIOKafkaAdminClient, directory: Directory) -> None:
        self._config, self._admin, self._directory = config, admin, directory
        self._matches = config.topic_prefix + MATCHES
        self.plans = {config.topic_prefix + topic: plan for topic, plan in _PLANS.items()}

    def report(self, topics: list[Topic]) -> Topics:
        config, found = self._config, list[Risk]()
        for topic in topics:
            plan = self.plans[topic.name]
            if (policy := topic.settings["cleanup.policy"]) != plan.cleanup_policy:
                cure = risks.mending(config, topic.name, {"cleanup.policy": plan.cleanup_policy})
                raise ServiceError(
                    f"topic {topic.name} has cleanup.policy={policy}, which loses data; "
                    f"set it to {plan.cleanup_policy}: {cure}"
                )
            if topic.name == self._matches:
                found += risks.risks_of_log(config, topic)
            else:
                found += risks.risks_to_erasure(config, topic, plan.time_limits)
        found += risks.risks_of_copies(config, topics, len(self._directory.brokers))
        found += risks.risks_of_size(config, topics)
        return Topics(
            {topic.name.removeprefix(config.topic_prefix): topic.batch_bytes for topic in topics}, found
        )

    async def create_missing(self) -> None:
        """A hosted Kafka may refuse some settings. A topic is made without those, which are then risks."""
        existing, created = await self._directory.placements(self.plans), []
        in_sync = _IN_SYNC if self._config.replication_factor >= risks.SAFE_REPLICAS else {}
        wanted = {
            name: {**plan.time_limits, **plan.other_settings, **in_sync}
            for name, plan in self.plans.items()
            if name not in existing
        }
        for name, (code, cause) in (await self._create(wanted)).items():
            if code in _REFUSED_SETTING:
                code, cause = (await self._create({name: await self._allowed(name, wanted[name])}))[name]
            if not code:
                created.append(name)
            elif code != TopicAlreadyExistsError.errno:
                raise ServiceError(f"cannot create topic {name}: {cause}")
        # Only now is the broker's default number of replicas known. If this is refused, it stays as a risk.
        for topic in await self.described(created):
            if topic.lacks_in_sync:
                await self._alter(topic, _IN_SYNC)

    async def _allowed(self, name: str, settings: dict[str, str]) -> dict[str, str]:
        allowed = {}
        for key, value in settings.items():
            code, _ = (await self._create({name: {key: value}}, validate_only=True))[name]
            if code not in _REFUSED_SETTING:
                allowed[key] = value
        return allowed

    async def _create(
        self, topics: dict[str, dict[str, str]], *, validate_only: bool = False
    ) -> dict[str, tuple[int, str]]:
        """Kafka's error code for each topic, or 0, and the cause in words."""
        config, requests = self._config, []
        for name, settings in topics.items():
            partitions = 1 if name == config.topic_prefix + HOMES else config.partitions
            policy = {"cleanup.policy": self.plans[name].cleanup_policy}
            request = NewTopic(name, partitions, 1, None, policy | settings)
            request.replication_factor = config.replication_factor  # the constructor refuses Kafka's own -1
            requests.append(request)
        if not requests:
            return {}
        answer = await self._admin.create_topics(requests, validate_only=validate_only)
        return {name: (code, why or for_code(code).__name__) for name, code, why in answer.topic_errors}

    async def repaired(self, topic: Topic) -> Topic:
        """A limit of time that is set on the topic itself is its operator's choice, and stays."""
        if topic.name == self._matches and topic.expires and not self._config.allow_expiry:
            topic, refusal = await self._alter(topic, risks.NO_EXPIRY)
            if refusal:
                cure = risks.mending(self._config, topic.name, risks.NO_EXPIRY)
                raise ServiceError(
                    f"topic {topic.name} expires its records, and Kafka will not let a rater change that "
                    f"({refusal}); {cure}, or set kafka.allow_expiry"
                )
        exceeded = topic.exceeded(self.plans[topic.name].time_limits)
        if inherited := {key: ms for key, ms in exceeded.items() if key not in topic.own_settings}:
            topic, _ = await self._alter(topic, inherited)
        return topic

    async def _alter(self, topic: Topic, settings: dict[str, str]) -> tuple[Topic, str | None]:
        """The topic as it is afterwards, and why Kafka refused the change if it did."""
        # The request replaces all of a topic's own settings.
        resource = ConfigResource(ConfigResourceType.TOPIC, topic.name, {**topic.own_settings, **settings})
        [answer] = await self._admin.alter_configs([resource])
        [(code, why, _, _)] = answer.resources
        if code:
            return topic, why or for_code(code).__name__
        _log.info("topic %s now has %s", topic.name, ", ".join(map("=".join, settings.items())))
        for _ in range(_TRIES):
            [topic] = await self.described([topic.name])
            if settings.items() <= topic.settings.items():
                break
            await asyncio.sleep(0.05)
        return topic, None

    async def described(self, names: list[str]) -> list[Topic]:
        """Waits for brokers to hear of topics that have just been made."""
        if not names:
            return []
        for _ in range(_TRIES):
            placed = await self._directory.placements(names)
            responses = await self._admin.describe_configs(
                [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
            )
            resources = [resource for response in responses for resource in response.resources]
            failed = [
                (name, for_code(code)) for code, _, _, name, _ in resources if code or name not in placed
            ]
            if not failed:
                return sorted(
                    Topic(
                        name,
                        {key: value for key, value, *_ in entries},
                        min(each.replicas for each in placed[name].values()),
                        {key: value for key, value, _, source, *_ in entries if source == _SET_ON_THE_TOPIC},
                    )
                    for _, _, _, name, entries in resources
                )
            name, error = failed[0]
            if error is TopicAuthorizationFailedError:
                raise error(f"reading the settings of {name}")
            await asyncio.sleep(0.05)
        raise KafkaAway(f"cannot read the settings of topic {name}: {error.__name__}")
