"""The ladders that a rater has archiving to do for, since when, and what stops it."""

import time
from typing import Any

import msgspec

from ladderline.pipeline.store.store import Store


class Unfinished(msgspec.Struct):
    since: float  # in seconds since 1970
    problem: str | None = None
    offset: int = 0  # how far the ladder was, at the try that met the problem


class SealingBacklog:
    """For `status`, the survey and whoever waits for an `archive` command. No result depends on it."""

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
    """In seconds."""
    return max([0.0, *(time.time() - each.since for each in unfinished.values())])
