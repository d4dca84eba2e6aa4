import asyncio
import signal

import pytest
from aiokafka.admin import NewTopic
from aiokafka.protocol.metadata import MetadataRequest

from ladderline.pipeline.broker import clients, sender
from ladderline.pipeline.broker.broker import open_broker
from ladderline.pipeline.broker.clients import KafkaAway, open_admin, open_consumer
from ladderline.pipeline.broker.homes import Home
from ladderline.pipeline.broker.sender import Record
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.model import ModelSettings
from tests.support.deployment import config_for
from tests.support.live import won
from tests.support.processes import await_stopped
from tests.support.waiting import wait_for


@pytest.mark.parametrize("policy", ["compact", "compact,delete"])
def test_a_log_that_is_set_to_compact_is_refused(deployment, policy):
    async def create():
        topic = NewTopic(deployment.topic(MATCHES), 1, 1, None, {"cleanup.policy": policy})
        async with open_admin(deployment.config.kafka) as admin:
            await admin.create_topics([topic])

    asyncio.run(create())
    with pytest.raises(ServiceError, match=f"matches has cleanup.policy={policy}, which loses data"):
        deployment.create_topics()


def test_raters_that_claim_a_ladder_at_once_agree_on_its_home(deployment):
    async def claim(partition):
        async with open_broker(deployment.config) as broker:
            await broker.homes.claim([Home("main", partition, 3, ModelSettings(), 1)])
            return broker.homes.known["main"].partition

    async def work():
        return await asyncio.gather(*map(claim, range(3)))

    homes = asyncio.run(work())
    assert homes == [deployment.messages("homes")[0]["partition"]] * 3


@pytest.mark.parametrize("count", [1, 15, 16, 3_000])
def test_a_send_gives_the_offset_after_its_last_record(deployment, count):
    async def work():
        async with open_broker(deployment.config) as broker:
            records = [Record(None, b"x" * 500)] * count
            return [await broker.sender.send(MATCHES, 1, records) for _ in range(2)]

    assert asyncio.run(work()) == [count, 2 * count]


def test_no_client_asks_about_the_whole_cluster(deployment, monkeypatch):
    async def work():
        async with open_broker(deployment.config) as broker:
            await broker.append("main", [won("a", "b", 0)])
            return await broker.ends(MATCHES)

    asyncio.run(work())  # aiokafka does ask, once, of a broker too new to have an id for its producer
    asked, build = [], MetadataRequest.build
    monkeypatch.setattr(MetadataRequest, "build", lambda *given: asked.append(build(*given)) or asked[-1])
    assert sum(asyncio.run(work()).values()) == 2
    assert [deployment.topic(MATCHES)] in [request.topics for request in asked]
    assert None not in [request.topics for request in asked]


def test_a_kafka_that_stops_answering_fails_a_send_and_leaves_no_task_behind(private_kafka, monkeypatch):
    config = config_for(kafka={"bootstrap_servers": [private_kafka.address], "partitions": 1})

    async def send_to_a_frozen_kafka():
        async with open_broker(config) as broker, open_consumer(config.kafka, group_id="group") as consumer:
            consumer.subscribe([config.kafka.topic_prefix + MATCHES])
            await asyncio.to_thread(wait_for, consumer.assignment)
            monkeypatch.setattr(sender, "_ANSWER_SECONDS", 0.3)
            monkeypatch.setattr(clients, "_CLOSE_SECONDS", 0.3)
            private_kafka.process.send_signal(signal.SIGSTOP)
            await asyncio.to_thread(await_stopped, private_kafka.process)
            await broker.sender.send(MATCHES, 0, [Record(None, b"x")])

    async def work():
        with pytest.raises(KafkaAway, match="has stopped answering"):
            await send_to_a_frozen_kafka()
        loop, only = asyncio.get_running_loop(), {asyncio.current_task()}
        await asyncio.to_thread(wait_for, lambda: asyncio.all_tasks(loop) == only, "its tasks to end", 10)

    asyncio.run(work())
