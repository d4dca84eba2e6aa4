"""A Kafka of three brokers, with three replicas. It takes three JVMs, so it runs only with `--soak`."""

import asyncio
from contextlib import closing

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType

from ladderline.pipeline.broker.topics import inspect_topics
from ladderline.workers.monitoring.status import read_status
from tests.faults import faults
from tests.support.topologies import kafka_cluster


def test_nothing_is_lost_or_counted_twice_when_a_leader_and_then_the_coordinator_die(
    survive, deploy, redis, tmp_path
):
    with kafka_cluster(tmp_path, redis.url) as cluster:
        deployment = deploy(cluster.config())
        deployment.create_topics()  # with the brokers' own defaults: three replicas, and one in sync
        deployment.wait_for(lambda: not asyncio.run(inspect_topics(deployment.config.kafka)).risks)
        survive(deployment, [faults.kill_a_leader, faults.kill_the_coordinator], brokers=cluster.servers)

        lax = {"min.insync.replicas": "1"}
        with closing(KafkaAdminClient(**deployment.client_settings)) as admin:
            admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, deployment.topic("matches"), lax)])
        deployment.wait_for(
            lambda: "has min.insync.replicas=1" in str(asyncio.run(read_status(deployment.config)).problems),
            "status to name the risk",
        )
