import asyncio

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic


async def create_topic(address, name):
    admin = AIOKafkaAdminClient(bootstrap_servers=address)
    await admin.start()
    try:
        await admin.create_topics([NewTopic(name, 2, 1)])
    finally:
        await admin.close()


@pytest.mark.parametrize("compression", ["lz4", "zstd", "snappy"])
def test_what_an_idempotent_producer_sends_reaches_a_group_with_short_sessions(
    deployment, kafka, compression
):
    topic = deployment.topic("numbers")

    async def round_trip():
        await create_topic(kafka.address, topic)
        async with AIOKafkaProducer(
            bootstrap_servers=kafka.address, enable_idempotence=True, compression_type=compression
        ) as producer:
            for number in range(3):
                await producer.send_and_wait(topic, b"%d" % number, partition=1)
        async with AIOKafkaConsumer(
            topic,
            bootstrap_servers=kafka.address,
            group_id=topic,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=2_000,
            heartbeat_interval_ms=500,
        ) as consumer:
            values = [(await consumer.getone()).value for _ in range(3)]
            await consumer.commit()
            return values

    assert asyncio.run(round_trip()) == [b"0", b"1", b"2"]
    deployment.produce({"n": 3}, None, topic="numbers", key="k", partition=1)
    assert deployment.messages("numbers") == [0, 1, 2, {"n": 3}, None]
    assert deployment.records("absent") == []
