import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from redis import Redis

from tests.support.live import Live
from tests.upgrade.remains import load, restore_keys, restore_records


@pytest.fixture(scope="session")
def old():
    """What version 0.1 left in its servers, and what its commands showed. `record.py` made it."""
    return load(Path(__file__).with_name("release-0.1.json.xz"))


@pytest.fixture
def live(deployment, old):
    """On servers that hold all of that, under its config, with no worker yet."""
    deployment.configure(**tomllib.loads(old["settings"]), rater={"audit_seconds": 0.2, "session_seconds": 2})
    deployment.create_topics()
    settings = deployment.client_settings
    with closing(KafkaProducer(**settings)) as producer:
        for topic, records in old["topics"].items():
            restore_records(producer, deployment.topic(topic), records)
    with closing(KafkaConsumer(**settings, group_id=deployment.topic("raters"))) as group:
        topic = deployment.topic("matches")
        group.commit({TopicPartition(topic, n): OffsetAndMetadata(at, "", -1) for n, at in old["read_to"]})
    with Redis.from_url(deployment.config.redis.url) as redis:
        restore_keys(redis, deployment.config.redis.key_prefix, old["keys"])
    with closing(Live(deployment)) as opened:
        yield opened
