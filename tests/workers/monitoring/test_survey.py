import asyncio
import time
from datetime import UTC, datetime

import msgspec
import pytest
from redis import Redis

from ladderline.pipeline.store.store import open_store
from ladderline.schemas.status import Worker
from ladderline.stack.ports import free_port
from ladderline.workers import metrics
from ladderline.workers.monitoring.presence import Presence
from ladderline.workers.monitoring.survey import Survey
from tests.support.deployment import config_for
from tests.support.topologies import redis_cluster, redis_sentinel


async def reading(survey, gauge):
    for _ in range(1_200):
        await survey.renew()
        if found := [each.value for each in survey.readings() if each.gauge == gauge]:
            return found[0]
        await asyncio.sleep(0.05)
    raise AssertionError(f"no reading of {gauge.name}")


@pytest.fixture
def config(private_redis):
    return config_for(
        kafka={"bootstrap_servers": [f"127.0.0.1:{free_port()}"]}, redis={"url": private_redis.url}
    )


def test_a_missing_kafka_and_the_room_left_in_redis_are_reported(config):
    async def run():
        async with open_store(config.redis) as store:
            await store.redis.config_set("maxmemory", 100_000_000)
            await store.redis.setrange("ballast", 20_000_000, "x")
            survey = Survey(config, store)
            assert await reading(survey, metrics.KAFKA_UP) == 0
            used = (await store.redis.info("memory"))["used_memory"]
            assert await reading(survey, metrics.REDIS_USED) == pytest.approx(used / 100_000_000, abs=0.02)

    asyncio.run(run())


def test_only_the_holder_of_the_lease_has_readings(config, monkeypatch):
    async def run():
        async with open_store(config.redis) as store:
            first, second = Survey(config, store), Survey(config, store)
            await reading(first, metrics.LADDERS)
            await second.renew()
            assert first.readings()
            assert not second.readings()

            # As for a process that was frozen until its lease ran out.
            later = time.monotonic() + 9
            with monkeypatch.context() as patch:
                patch.setattr(time, "monotonic", lambda: later)
                assert not first.readings()
            await store.redis.flushall()
            await reading(second, metrics.LADDERS)
            await first.renew()
            assert not first.readings()

    asyncio.run(run())


@pytest.mark.servers
@pytest.mark.parametrize("topology", [redis_cluster, redis_sentinel])
def test_the_survey_and_the_list_of_workers_need_no_single_redis(topology, tmp_path):
    worker = Worker(
        role="rater",
        metrics_url="",
        id="1",
        host="",
        pid=1,
        version="",
        started_at=datetime.now(UTC),
        ready=True,
        problem=None,
        progress_age_seconds=0,
    )

    async def run(config):
        async with open_store(config.redis) as store:
            presence, survey = Presence(store), Survey(config, store)
            await presence.announce(worker)
            await presence.announce(msgspec.structs.replace(worker, id="2"))
            await presence.withdraw("2")
            await presence.forget_the_dead()
            assert await presence.running() == [worker]
            assert await reading(survey, metrics.REDIS_USED) == pytest.approx(1 / 3, abs=0.2)
            await survey.hand_over()

    with topology(tmp_path) as servers:
        # Only one node is anywhere near full.
        with Redis.from_url(servers.servers[0].url) as node:
            node.config_set("maxmemory", 3 * node.info("memory")["used_memory"])
        asyncio.run(
            run(servers.config(config_for(kafka={"bootstrap_servers": [f"127.0.0.1:{free_port()}"]})))
        )
