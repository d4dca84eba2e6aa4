"""The loop of a worker that visits each ladder on an interval, beside any others of its role."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ladderline.pipeline.broker.broker import Broker, open_broker
from ladderline.pipeline.broker.clients import KAFKA_ERRORS, KafkaAway, cancel_all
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
        failures, has_connected = 0, False
        while not process.stopping.is_set():
            try:
                async with open_broker(process.config) as broker:
                    has_connected = True
                    while not process.stopping.is_set():
                        process.ready = True
                        await _round(process, job, store, broker)
                        failures = 0
                        await process.rest(min(job.interval_seconds / 4, _MOST_SECONDS_BETWEEN_ROUNDS))
            except (KafkaAway, *REDIS_ERRORS) as error:
                if not has_connected:
                    raise
                failures += 1
                where = "" if isinstance(error, KafkaAway) else f"Redis at {store.address}: "
                process.held_up(f"{where}{error}")
                await process.rest(back_off(failures))


async def _round(process: Process, job: Job, store: Store, broker: Broker) -> None:
    shifts = Shifts(store, process.role)

    async def due(name: str) -> tuple[StoredLadder, str] | None:
        stored = await store.ladder(name)
        version = job.version(stored) if stored else None
        return (stored, version) if stored and version and await shifts.is_due(name, version) else None

    for name in await store.ladders():
        if process.stopping.is_set():
            return
        if await due(name):
            async with shifts.lease(name) as held:
                # Asked again under the lease, since another worker may just have finished it.
                if held and (work := await due(name)) and await _visit(job, work[0], store, broker):
                    await shifts.finish(name, work[1], job.interval_seconds)
        process.progressed()
    process.progressed()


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
