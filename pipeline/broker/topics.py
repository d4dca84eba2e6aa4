"""The topics: their names, how they are created, and the check that none is set to lose data."""

import asyncio
import logging

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from ladderline.pipeline.broker.clients import KafkaAway, open_admin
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
    MATCHES: {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"},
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


async def ensure_topics(config: KafkaConfig) -> None:
    """Creates those that are missing. Raises ServiceError for one whose cleanup policy would lose data."""
    wanted = {config.topic_prefix + topic: settings for topic, settings in _SETTINGS.items()}
    async with open_admin(config) as admin:
        if missing := wanted.keys() - set(await admin.list_topics()):
            await _create(admin, config, {name: wanted[name] for name in missing})
        for name, actual in (await _settings_of(admin, list(wanted))).items():
            policy = wanted[name]["cleanup.policy"]
            if actual["cleanup.policy"] != policy:
                raise ServiceError(
                    f"topic {name} has cleanup.policy={actual['cleanup.policy']}, "
                    f"which loses data; set it to {policy}"
                )
            for setting, value in wanted[name].items():
                if actual[setting] != value:
                    _log.warning(
                        "topic %s has %s=%s: once records expire, it cannot refill or rebuild a ladder",
                        *(name, setting, actual[setting]),
                    )


async def _create(admin: AIOKafkaAdminClient, config: KafkaConfig, topics: dict[str, dict[str, str]]) -> None:
    requests = []
    for name, settings in topics.items():
        request = NewTopic(
            name, 1 if name == config.topic_prefix + HOMES else config.partitions, 1, None, settings
        )
        request.replication_factor = config.replication_factor  # the constructor refuses Kafka's own -1
        requests.append(request)
    for name, code, *why in (await admin.create_topics(requests)).topic_errors:
        if code not in (0, TopicAlreadyExistsError.errno):
            raise ServiceError(
                f"cannot create topic {name}: {next(filter(None, why), for_code(code).__name__)}"
            )


async def _settings_of(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, dict[str, str]]:
    """Waits for brokers to hear of topics that have just been made."""
    for _ in range(_CREATION_TRIES):
        responses = await admin.describe_configs(
            [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
        )
        resources = [resource for response in responses for resource in response.resources]
        failed = [(name, for_code(code).__name__) for code, _, _, name, _ in resources if code]
        if not failed:
            return {name: {entry[0]: entry[1] for entry in entries} for _, _, _, name, entries in resources}
        if "Authorization" in failed[0][1]:
            break
        await asyncio.sleep(0.05)
    raise KafkaAway("cannot read the settings of topic {}: {}".format(*failed[0]))
