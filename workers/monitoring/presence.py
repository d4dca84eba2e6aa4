"""The list of running workers in Redis. An entry expires by Redis's clock, so no two clocks are compared."""

from typing import Any

import msgspec

from ladderline.pipeline.store.store import Store
from ladderline.schemas.status import ROLES, Worker

BEAT_SECONDS = 2.0
SILENT_SECONDS = 8  # a worker that has been silent for this long is taken to be dead
REMEMBERED_SECONDS = 86_400  # a role is missed for this long after its last worker has gone


class Presence:
    def __init__(self, store: Store) -> None:
        self._redis, self._index = store.redis, f"{store.prefix}workers"

    def _entry(self, worker_id: str) -> str:
        return f"{self._index}:id:{worker_id}"

    def _role(self, role: str) -> str:
        return f"{self._index}:role:{role}"

    async def announce(self, worker: Worker) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        pipeline.set(self._entry(worker.id), msgspec.json.encode(worker), ex=SILENT_SECONDS)
        pipeline.set(self._role(worker.role), 1, ex=REMEMBERED_SECONDS)
        pipeline.sadd(self._index, worker.id)
        await pipeline.execute()

    async def withdraw(self, *worker_ids: str) -> None:
        for worker_id in worker_ids:
            await self._redis.delete(self._entry(worker_id))
            await self._redis.srem(self._index, worker_id)

    async def _entries(self) -> dict[str, bytes | None]:
        listed: set[Any] = await self._redis.smembers(self._index)
        ids = [worker_id.decode() for worker_id in listed]
        pipeline = self._redis.pipeline(transaction=False)
        for worker_id in ids:
            pipeline.get(self._entry(worker_id))
        return dict(zip(ids, await pipeline.execute(), strict=True))

    async def forget_the_dead(self) -> None:
        await self.withdraw(*(worker_id for worker_id, entry in (await self._entries()).items() if not entry))

    async def running(self) -> list[Worker]:
        entries = filter(None, (await self._entries()).values())
        workers = [msgspec.json.decode(entry, type=Worker) for entry in entries]
        order = {role: place for place, role in enumerate(ROLES)}
        return sorted(workers, key=lambda worker: (order.get(worker.role, len(order)), worker.started_at))

    async def has_run_lately(self, role: str) -> bool:
        return bool(await self._redis.exists(self._role(role)))
