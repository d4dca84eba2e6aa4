"""Which ladders have changed: whoever writes says, and the others follow, so an idle one costs nothing."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import Any

from ladderline.pipeline.store.store import Store

_NAMES_A_CALL = 1_000


class Changed:
    def __init__(self, store: Store) -> None:
        self._store, self._key = store, store.prefix + "changed"
        self._seen: float | None = None

    async def mark(self, ladders: Collection[str]) -> None:
        names = list(ladders)
        for at in range(0, len(names), _NAMES_A_CALL):
            await self._store.scripts.mark([self._key], names[at : at + _NAMES_A_CALL])

    @asynccontextmanager
    async def since_last_time(self) -> AsyncIterator[list[str]]:
        """The first time, every ladder. If the block fails, the same ones come again."""
        redis = self._store.redis
        last: Any = await redis.zrange(self._key, -1, -1, withscores=True)
        latest = last[0][1] if last else 0.0
        if self._seen is None or latest < self._seen:  # Redis may have gone back
            yield await self._store.ladders()
        elif latest > self._seen:
            names: Any = await redis.zrangebyscore(self._key, self._seen + 1, latest)
            yield [name.decode() for name in names]
        else:
            yield []
        self._seen = latest
