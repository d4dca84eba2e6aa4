import asyncio
from contextlib import suppress

import pytest
from redis import Redis

from ladderline.pipeline.store.connection import connect
from ladderline.schemas.config import RedisConfig
from ladderline.stack.ports import LOOPBACK
from ladderline.stack.redis import RedisServer
from ladderline.workers.monitoring.status import read_status
from tests.support.deployment import config_for
from tests.support.servers import killed_at_exit


class MovingAddress:
    """Like a managed service's: new connections go to `port`, and open ones stay where they are."""

    def __init__(self, port):
        self.port = port

    async def carry(self, reader, writer):
        answers, requests = await asyncio.open_connection(LOOPBACK, self.port)
        await asyncio.gather(self._copy(reader, requests), self._copy(answers, writer))

    async def _copy(self, reader, writer):
        with suppress(OSError, asyncio.CancelledError):
            while data := await reader.read(65_536):
                writer.write(data)
        writer.close()


def _piped(client):
    return client.pipeline(transaction=False).set("k", "new").execute()


@pytest.mark.parametrize(
    "write",
    [
        lambda client: client.set("k", "new"),
        lambda client: client.eval("redis.call('SET', KEYS[1], 'new')", 1, "k"),
        _piped,
    ],
    ids=["command", "script", "pipeline"],
)
def test_a_failover_behind_one_address_is_followed(private_redis, tmp_path, write):
    async def work(successor):
        address = MovingAddress(private_redis.port)
        async with await asyncio.start_server(address.carry, LOOPBACK, 0) as proxy:
            client = connect(RedisConfig(url=f"redis://{LOOPBACK}:{proxy.sockets[0].getsockname()[1]}"))
            await asyncio.gather(*(client.set("k", "old") for _ in range(8)))
            with Redis.from_url(private_redis.url) as demoted:
                demoted.execute_command("REPLICAOF", LOOPBACK, successor.port)
            address.port = successor.port
            await write(client)
            assert await asyncio.gather(*(client.get("k") for _ in range(8))) == [b"new"] * 8
            await client.aclose()

    # The old primary never catches up, so that a read from it would show.
    settings = {"repl-diskless-sync-delay": 600}
    with killed_at_exit(RedisServer(tmp_path / "successor", settings=settings)) as successor:
        asyncio.run(work(successor))


def test_status_names_a_replica(private_redis, servers):
    with Redis.from_url(private_redis.url) as demoted:
        demoted.execute_command("REPLICAOF", LOOPBACK, private_redis.port)
    config = config_for(
        kafka={"bootstrap_servers": servers.kafka.bootstrap_servers}, redis={"url": private_redis.url}
    )
    (problem,) = asyncio.run(read_status(config, required=[])).problems
    assert "is a read-only replica" in problem
