import asyncio

import pytest
from redis.exceptions import ResponseError

from ladderline.pipeline.store.store import open_store
from ladderline.workers.api.pooling import pooled


def test_pooled_reads_fail_one_by_one_and_outlast_a_lost_connection(deployment):
    async def read():
        async with open_store(deployment.config.redis) as store:
            redis, key = pooled(store).redis, f"{store.prefix}투혼"
            await store.redis.set(key, b"\xff one")
            refused, value = await asyncio.gather(redis.zcard(key), redis.get(key), return_exceptions=True)
            assert (type(refused), value) == (ResponseError, b"\xff one")
            lost = await redis.client_id()
            await redis.client_kill_filter(_id=lost, skipme=False)
            assert await redis.getrange(key, 2, 4) == b"one"
            assert await redis.client_id() != lost
            with pytest.raises(ResponseError):
                await redis.zcard(key)

    asyncio.run(read())
