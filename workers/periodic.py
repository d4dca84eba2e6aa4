"""The loop of a worker that visits each changed ladder on an interval, beside any others of its role."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ladderline.pipeline.broker.broker import Broker, open_broker
from ladderline.pipeline.broker.clients import KAFKA_ERRORS, KafkaAway, cancel_all
from ladderline.pipeline.client.remains import clear_remains
from ladderline.pipeline.store.changed import Changed
from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.store.reader import StoredLadder, Superseded
from ladderline.pipeline.store.shifts import Shifts
from ladderline.pipeline.store.store import Store, open_store
from ladderline.workers.process import Process, back_off

_MOST_SECONDS_BETWEEN_ROUNDS = 2.0
_GRACE_SECONDS = 5  # for a visit to finish. One that is cut short is made again.

_log = logging.getLogger(__name__)


class Job(NamedTuple):
    """`version` names what a visit would work on, or is None if there is nothing to do. Each is done once."""

    interval_seconds: float
    version: Callable[[StoredLadder], str | None]
    visit: Callable[[StoredLadder, Store, Broker], Awaitable[None]]


async def run_periodic(process: Process, job: Job) -> None:
    """A server being away is an error at start, and is waited out after that."""
    working = asyncio.create_task(_work(process, job))
    stopping = asyncio.create_task(process.stopping.wait())
    try:
        await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([working], timeout=_GRACE_SECONDS)
        if working.done():
            working.result()
    finally:
        await cancel_all([working, stopping])


async def _work(process: Process, job: Job) -> None:
    async with open_store(process.config.redis, wait_until=process.stopping) as store:
        failures, has_connected, rounds = 0, False, _Rounds(process, job, store)
        while not process.stopping.is_set():
            try:
                async with open_broker(process.config) as broker:
                    has_connected = True
                    while not process.stopping.is_set():
                        process.ready = True
                        await rounds.make_one(broker)
                        failures = 0
                        await process.rest(min(job.interval_seconds / 4, _MOST_SECONDS_BETWEEN_ROUNDS))
            except (KafkaAway, *REDIS_ERRORS) as error:
                if not has_connected:
                    raise
                failures += 1
                where = "" if isinstance(error, KafkaAway) else f"Redis at {store.address}: "
                process.held_up(f"{where}{error}")
                await process.rest(back_off(failures))


class _Rounds:
    def __init__(self, process: Process, job: Job, store: Store) -> None:
        self._process, self._job, self._store = process, job, store
        self._changed, self._shifts = Changed(store), Shifts(store, process.role)
        self._look_at: dict[str, float] = {}  # when, for each ladder that may need a visit

    async def make_one(self, broker: Broker) -> None:
        async with self._changed.since_last_time() as changed:
            self._look_at |= {name: 0.0 for name in changed if name not in self._look_at}
        for name in [name for name, at in self._look_at.items() if at <= time.monotonic()]:
            if self._process.stopping.is_set():
                return
            if await self._due(name):
                async with self._shifts.lease(name) as held:
                    # Asked again under the lease, since another worker may just have finished it.
                    if held and (work := await self._due(name)):
                        await self._work_on(*work, broker)
            self._process.progressed()
        self._process.progressed()

    async def _due(self, name: str) -> tuple[StoredLadder, str] | None:
        """If it is not due now, notes when to look again."""
        stored = await self._store.ladder(name)
        version = self._job.version(stored) if stored else None
        if not stored or not version or (wait := await self._shifts.due_in(name, version)) is None:
            del self._look_at[name]
            return None
        self._look_at[name] = time.monotonic() + wait
        return None if wait else (stored, version)

    async def _work_on(self, stored: StoredLadder, version: str, broker: Broker) -> None:
        if await _visit(self._job, stored, self._store, broker):
            await self._shifts.finish(stored.name, version, self._job.interval_seconds)
        if (now := await self._store.head(stored.name)) and now.is_deleted:  # meanwhile
            await clear_remains(self._store, broker, stored.name)


async def _visit(job: Job, stored: StoredLadder, store: Store, broker: Broker) -> bool:
    """False if it should be tried again at once. One ladder's failure does not hold up the rest."""
    try:
        await job.visit(stored, store, broker)
    except Superseded:
        return False
    except (*KAFKA_ERRORS, *REDIS_ERRORS):
        raise
    except Exception:
        _log.exception("ladder %r failed, and is left until it changes", stored.name)
    return True
