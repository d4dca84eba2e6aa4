"""Measures the backlog and the ladders. Of the solvers and simulators, whichever holds a lease does it."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from redis.exceptions import LockError

from ladderline.pipeline.broker.clients import cancel_all
from ladderline.pipeline.broker.risks import KINDS
from ladderline.pipeline.broker.topics import inspect_topics
from ladderline.pipeline.store.changed import Changed
from ladderline.pipeline.store.connection import REDIS_ERRORS, memory_used
from ladderline.pipeline.store.sealing import SealingBacklog, behind_by
from ladderline.pipeline.store.store import Store
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError, ServiceError
from ladderline.workers import metrics
from ladderline.workers.metrics import Reading
from ladderline.workers.monitoring import ladder_gauges
from ladderline.workers.monitoring.backlog import backlogs
from ladderline.workers.monitoring.presence import SILENT_SECONDS
from ladderline.workers.monitoring.solves import latest_solve

SURVEYORS = ("solver", "simulator")  # no match waits on their time
_KAFKA_SECONDS = 10
_REST_TO_WORK = 10  # so that a slow survey takes at most about a tenth of the time

_log = logging.getLogger(__name__)


class Survey:
    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        self._lease = store.redis.lock(f"{store.prefix}survey", timeout=SILENT_SECONDS, thread_local=False)
        self._held_until = 0.0
        self._tasks: list[asyncio.Task[None]] = []
        self._of_backlog: list[Reading] = []
        self._of_ladders: list[Reading] = []
        self._changed = Changed(store)
        self._sizes: dict[str, int] = {}
        self._contents: dict[str, list[Reading]] = {}  # of each ladder, until it is marked as changed

    def readings(self) -> list[Reading]:
        """For any thread. Empty from the moment that another process could have the lease."""
        return self._of_backlog + self._of_ladders if time.monotonic() < self._held_until else []

    async def renew(self) -> None:
        """Keeps or tries for the lease, and surveys while it has it."""
        asked_at = time.monotonic()
        try:
            held = await (self._lease.reacquire() if self._tasks else self._lease.acquire(blocking=False))
        except LockError:
            held = False
        if not held:
            await self._stop()
            return
        self._held_until = asked_at + SILENT_SECONDS
        if not self._tasks:
            self._tasks = [asyncio.create_task(self._repeat(part)) for part in (self._backlog, self._ladders)]

    async def hand_over(self) -> None:
        if self._tasks:
            await self._stop()
            with suppress(LockError):
                await self._lease.release()

    async def _stop(self) -> None:
        self._held_until = 0.0
        await cancel_all(self._tasks)
        self._tasks, self._of_backlog, self._of_ladders = [], [], []

    async def _repeat(self, part: Callable[[], Awaitable[float]]) -> None:
        """`part` returns the least time to rest for."""
        while True:
            rest = 0.0
            try:
                rest = await part()
            except (ServiceError, InputError, *REDIS_ERRORS) as error:
                _log.debug("the survey failed: %s", error)  # the worker itself says what is away
            except Exception:
                _log.exception("the survey failed")
            await asyncio.sleep(max(rest, self._config.metrics.survey_seconds))

    async def _backlog(self) -> float:
        found = [Reading(metrics.KAFKA_UP, 0)]
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_KAFKA_SECONDS):
                    risks = Counter(risk.kind for risk in (await inspect_topics(self._config.kafka)).risks)
                    found = [Reading(metrics.KAFKA_UP, 1)]
                    found += [Reading(metrics.TOPIC_RISKS, risks[kind], kind) for kind in KINDS]
                    for backlog in await backlogs(self._store, self._config):
                        found += [
                            Reading(metrics.BACKLOG, backlog.records, str(backlog.partition)),
                            Reading(metrics.BACKLOG_AGE, backlog.age_seconds, str(backlog.partition)),
                            Reading(metrics.BACKLOG_HELD, backlog.held, str(backlog.partition)),
                        ]
        finally:
            self._of_backlog = found
        return 0

    async def _ladders(self) -> float:
        started, found = time.monotonic(), []
        try:
            names = await self._store.ladders()
            found.append(Reading(metrics.LADDERS, len(names)))
            if shares := await memory_used(self._store.redis, self._store.address):
                found.append(Reading(metrics.REDIS_USED, max(shares.values())))
            unfinished = await SealingBacklog(self._store).all() if self._config.archive.url else {}
            found.append(Reading(metrics.ARCHIVE_BEHIND, behind_by(unfinished)))
            async with self._changed.since_last_time() as changed:
                for name, stored in (await self._store.heads(changed)).items():
                    self._sizes[name] = stored.length("matches") if stored else 0
                    self._contents.pop(name, None)
            labelled = self._labelled(names)
            self._contents = {name: self._contents[name] for name in labelled if name in self._contents}
            for name in labelled:
                # One ladder that is being rewritten, or is from a newer release, does not hide the rest.
                with suppress(ServiceError):
                    found += await self._ladder(name)
        finally:
            self._of_ladders = found
        return _REST_TO_WORK * (time.monotonic() - started)

    def _labelled(self, names: list[str]) -> list[str]:
        """Past the cap, those that the config names come first, and then the largest."""
        most = self._config.metrics.max_ladders
        if len(names) <= most or not most:
            return names[:most]
        named, sizes = self._config.ladders, self._sizes
        return sorted(names, key=lambda name: (name not in named, -sizes.get(name, 0)))[:most]

    async def _ladder(self, name: str) -> list[Reading]:
        if name not in self._contents:
            if (contents := await self._store.read(name, ladder_gauges.of_contents)) is None:
                return []
            values = [
                *contents,
                *ladder_gauges.of_solve(await latest_solve(self._store, name)),
                *ladder_gauges.of_policy(await self._store.policy(name)),
            ]
            self._contents[name] = [
                Reading(gauge, float(value), name) for gauge, value in values if value is not None
            ]
        return self._contents[name]
