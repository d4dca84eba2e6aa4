"""The ladders that a rater has archiving to do for, since when, and what stops it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec

from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.store.store import Store

# Who is at work on a ladder. While a file is published to it, it is not sealed unless a command asks.
SEALING, PUBLISHING = "archiver", "publisher"
_FLAG_SECONDS = 30  # for which the flag of a process that has died stays up


class Unfinished(msgspec.Struct):
    since: float  # in seconds since 1970
    problem: str | None = None
    offset: int = 0  # how far the ladder was, at the try that met the problem


class SealingBacklog:
    """Each ladder's unfinished archiving, in Redis.

    `status`, the survey and whoever waits for an `archive` command read it. No rating depends on it.
    """

    def __init__(self, store: Store) -> None:
        self._redis, self._key = store.redis, f"{store.prefix}sealing"

    async def begin(self, ladder: str) -> None:
        await self._redis.hsetnx(self._key, ladder, msgspec.json.encode(Unfinished(time.time())).decode())

    async def fail(self, ladder: str, problem: str, offset: int) -> None:
        since = had.since if (had := (await self.all()).get(ladder)) else time.time()
        await self._redis.hset(
            self._key, ladder, msgspec.json.encode(Unfinished(since, problem, offset)).decode()
        )

    async def finish(self, ladder: str) -> None:
        await self._redis.hdel(self._key, ladder)

    async def all(self) -> dict[str, Unfinished]:
        entries: Any = await self._redis.hgetall(self._key)
        return {name.decode(): msgspec.json.decode(entry, type=Unfinished) for name, entry in entries.items()}


def behind_by(unfinished: dict[str, Unfinished]) -> float:
    """How many seconds ago the oldest unfinished work began, or 0."""
    return max([0.0, *(time.time() - each.since for each in unfinished.values())])


@asynccontextmanager
async def flagged(store: Store, ladder: str, role: str) -> AsyncIterator[None]:
    """Keeps a flag up in Redis while the block runs, for `is_flagged`. It is no lock."""
    key = store.keys(ladder).of_role(role, "flag")

    async def raise_flag() -> None:
        with suppress(*REDIS_ERRORS):
            await store.redis.set(key, 1, ex=_FLAG_SECONDS)

    async def keep_up() -> None:
        while True:
            await asyncio.sleep(_FLAG_SECONDS / 10)
            await raise_flag()

    await raise_flag()
    keeping = asyncio.create_task(keep_up())
    try:
        yield
    finally:
        keeping.cancel()
        with suppress(*REDIS_ERRORS):
            await store.redis.delete(key)


async def is_flagged(store: Store, ladder: str, role: str) -> bool:
    return bool(await store.redis.exists(store.keys(ladder).of_role(role, "flag")))
