"""The topics: their names, how they are created, and the check that none is set to lose data."""

import asyncio
import logging
from typing import NamedTuple

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, TopicAuthorizationFailedError, for_code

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
_COMPACTED = {"cleanup.policy": "compact"}
_SETTINGS = {
    MATCHES: {"cleanup.policy": "delete", **risks.NO_EXPIRY, risks.CLOCK_BOUND: str(risks.CLOCK_BOUND_MS)},
    CHANGES: {"cleanup.policy": "delete"},
    RATINGS: _COMPACTED,
    POLICIES: _COMPACTED,
    REJECTS: {"cleanup.policy": "delete"},
    HOMES: _COMPACTED,
}
_CREATION_TRIES = 100

_log = logging.getLogger(__name__)


def group_of(config: KafkaConfig) -> str:
    return f"{config.topic_prefix}raters"


class Topics(NamedTuple):
    """Those that exist."""

    batch_bytes: dict[str, int]  # the most that each takes at once, by its name without the prefix
    risks: list[Risk]


async def ensure_topics(config: KafkaConfig) -> Topics:
    """Creates those that are missing, and logs each risk. Raises as `inspect_topics` does."""
    topics = await inspect_topics(config, create=True)
    for risk in topics.risks:
        _log.log(logging.WARNING if risk.is_urgent else logging.INFO, "%s", risk.text)
    return topics


async def inspect_topics(config: KafkaConfig, *, create: bool = False) -> Topics:
    """Raises ServiceError for a topic whose cleanup policy would lose data."""
    prefix = config.topic_prefix
    wanted = {prefix + topic: settings for topic, settings in _SETTINGS.items()}
    async with open_directory(config) as directory, open_admin(config) as admin:
        names = list(await directory.placements(wanted))
        if create and (missing := {name: wanted[name] for name in wanted if name not in names}):
            await _create(admin, directory, config, missing)
            names = list(wanted)
        found = await _described(admin, directory, names)
    for name, settings, _ in found:
        if settings["cleanup.policy"] != (policy := wanted[name]["cleanup.policy"]):
            raise ServiceError(
                f"topic {name} has cleanup.policy={settings['cleanup.policy']}, which loses data; "
                f"set it to {policy}: {risks.mending(config, name, {'cleanup.policy': policy})}"
            )
    at_risk = [
        risk for log in found if log.name == prefix + MATCHES for risk in risks.risks_of_log(config, log)
    ]
    return Topics(
        {name.removeprefix(prefix): int(settings["max.message.bytes"]) for name, settings, _ in found},
        [
            *at_risk,
            *risks.risks_of_copies(config, found, len(directory.brokers)),
            *risks.risks_of_size(config, found),
        ],
    )


async def _create(
    admin: AIOKafkaAdminClient, directory: Directory, config: KafkaConfig, topics: dict[str, dict[str, str]]
) -> None:
    requests, created, in_sync = [], [], {"min.insync.replicas": str(risks.SAFE_IN_SYNC)}
    if config.replication_factor >= risks.SAFE_REPLICAS:
        topics = {name: settings | in_sync for name, settings in topics.items()}
    for name, settings in topics.items():
        request = NewTopic(
            name, 1 if name == config.topic_prefix + HOMES else config.partitions, 1, None, settings
        )
        request.replication_factor = config.replication_factor  # the constructor refuses Kafka's own -1
        requests.append(request)
    for name, code, *why in (await admin.create_topics(requests)).topic_errors:
        if not code:
            created.append(name)
        elif code != TopicAlreadyExistsError.errno:
            cause = next(filter(None, why), for_code(code).__name__)
            hint = "; Ladderline needs Kafka 3.6 or later" if risks.CLOCK_BOUND in cause else ""
            raise ServiceError(f"cannot create topic {name}: {cause}{hint}")
    # Only now is the broker's default number of replicas known. If this is refused, it stays as a risk.
    if exposed := [
        topic.name for topic in await _described(admin, directory, created) if topic.lacks_in_sync
    ]:
        await admin.alter_configs(
            [ConfigResource(ConfigResourceType.TOPIC, name, topics[name] | in_sync) for name in exposed]
        )


async def _described(admin: AIOKafkaAdminClient, directory: Directory, names: list[str]) -> list[Topic]:
    """Waits for brokers to hear of topics that have just been made."""
    if not names:
        return []
    for _ in range(_CREATION_TRIES):
        placed = await directory.placements(names)
        responses = await admin.describe_configs(
            [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
        )
        resources = [resource for response in responses for resource in response.resources]
        failed = [(name, for_code(code)) for code, _, _, name, _ in resources if code or name not in placed]
        if not failed:
            replicas = {name: min(each.replicas for each in placed[name].values()) for name in names}
            return sorted(
                Topic(name, {entry[0]: entry[1] for entry in entries}, replicas[name])
                for _, _, _, name, entries in resources
            )
        name, error = failed[0]
        if error is TopicAuthorizationFailedError:
            raise error(f"reading the settings of {name}")
        await asyncio.sleep(0.05)
    raise KafkaAway(f"cannot read the settings of topic {name}: {error.__name__}")
