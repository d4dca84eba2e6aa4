import asyncio
import uuid

import pytest

from ladderline.pipeline.store.store import open_store
from ladderline.schemas.config import RedisConfig


def _runner(server):
    def run(work):
        async def opened():
            async with open_store(config) as store:
                return await work(store)

        return asyncio.run(opened())

    config = run.config = RedisConfig(url=server.url, key_prefix=f"test-{uuid.uuid4().hex[:10]}:")
    return run


@pytest.fixture
def with_store(redis):
    """Runs an async function on a Store whose keys are the test's own."""
    return _runner(redis)


@pytest.fixture
def with_private_store(private_redis):
    return _runner(private_redis)
