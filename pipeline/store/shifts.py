"""Lets several solvers, or several simulators, share the ladders: one at a time works on each."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from redis.asyncio.lock import Lock

from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.store.store import Store

_LEASE_SECONDS = 10.0  # how long a killed worker keeps its ladder from the others


class Shifts:
    """For one role. A lease lost in a Redis failure costs repeated work, and never a wrong result."""

    def __init__(self, store: Store, role: str) -> None:
        self._store, self._role = store, role

    def _key(self, ladder: str, what: str) -> str:
        return self._store.keys(ladder).of_role(self._role, what)

    async def due_in(self, ladder: str, version: str) -> float | None:
        """Seconds until the interval has passed, or None if the last shift was on this version."""
        pipeline = self._store.redis.pipeline(transaction=False)
        pipeline.get(self._key(ladder, "done"))
        pipeline.pttl(self._key(ladder, "resting"))
        done, resting = await pipeline.execute()
        return None if done == version.encode() else max(resting, 0) / 1000

    async def finish(self, ladder: str, version: str, rest_seconds: float) -> None:
        await self._store.redis.set(self._key(ladder, "resting"), 1, px=max(1, int(rest_seconds * 1000)))
        await self._store.redis.set(self._key(ladder, "done"), version)

    @asynccontextmanager
    async def lease(self, ladder: str, *, wait: bool = False) -> AsyncIterator[bool]:
        """Gives False if another worker has the ladder, unless it is to `wait` for it."""
        lock = self._store.redis.lock(self._key(ladder, "lease"), timeout=_LEASE_SECONDS, thread_local=False)
        if not await lock.acquire(blocking=wait):
            yield False
            return
        renewing = asyncio.create_task(_renew(lock))
        try:
            yield True
        finally:
            renewing.cancel()
            with suppress(*REDIS_ERRORS):
                await lock.release()


async def _renew(lock: Lock) -> None:
    while True:
        await asyncio.sleep(_LEASE_SECONDS / 4)
        with suppress(*REDIS_ERRORS):
            await lock.reacquire()
