"""The rater as a Faust app: an agent that routes records, two timers, and a crash on anything unexpected.

Faust's own consumer handles a few thousand events a second, and can acknowledge one that failed.
So records are fetched here in chunks, and reach the agent through a channel.
"""

import asyncio
import gc
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

import faust
from mode import CrashingSupervisor

from ladderline.pipeline.broker.broker import open_broker
from ladderline.pipeline.broker.clients import KafkaAway, open_consumer
from ladderline.pipeline.broker.topics import group_of
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.log import Entry, apply_batch
from ladderline.pipeline.ladder.solves import plan_solve
from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.store.store import Store, open_store
from ladderline.schemas.events import Event, Match, Participant, Side, Void
from ladderline.schemas.model import ModelSettings
from ladderline.workers import metrics
from ladderline.workers.process import Process, back_off
from ladderline.workers.rater.beginnings import note_beginnings, outlast_old_workers
from ladderline.workers.rater.repairs import Repairs
from ladderline.workers.rater.session import Chunk, Session

_SAVE_SECONDS = 0.2

# It warns at every tick that runs late, which is each one under load or while a server is away.
logging.getLogger("mode.timers").setLevel(logging.ERROR)


class _App(faust.App):
    """With no Kafka client, tables, data folder or web server of its own."""

    logger = logging.getLogger("faust")

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka = False
        enable_web = False

    async def on_first_start(self) -> None:
        pass

    async def on_started(self) -> None:
        self.flow_control.resume()
        await self.on_started_init_extra_tasks()


class _Rater:
    def __init__(self, process: Process, store: Store) -> None:
        self._process, self._store, self._config = process, store, process.config
        self.session: Session | None = None
        self._repairs = Repairs(store)
        self._has_connected = False

    async def run(self, deliver: Callable[[Chunk], Awaitable[None]]) -> None:
        """Until told to stop. A server being away is an error at start, and is waited out after that."""
        failures = 0
        while not self._process.stopping.is_set():
            progress_at = self._process.progress_at
            try:
                await self._run_session(deliver)
            except (KafkaAway, *REDIS_ERRORS) as error:
                if not self._has_connected:
                    raise
                metrics.RECOVERIES.labels("kafka" if isinstance(error, KafkaAway) else "redis").inc()
                self._process.held_up(str(error))
                failures = failures + 1 if self._process.progress_at == progress_at else 1
                await self._process.rest(back_off(failures))

    async def _run_session(self, deliver: Callable[[Chunk], Awaitable[None]]) -> None:
        config, session_ms = self._config, int(1000 * self._config.rater.session_seconds)
        group = {
            "group_id": group_of(config.kafka),
            "session_timeout_ms": session_ms,
            "heartbeat_interval_ms": min(1000, session_ms // 4),
            "metadata_max_age_ms": 5_000,  # so that added partitions are soon read
            "rebalance_timeout_ms": max(session_ms, 20_000),
        }
        async with open_broker(config) as broker:
            if not self._has_connected:
                await asyncio.to_thread(_compile_kernels)
                if not await outlast_old_workers(self._process, self._store):
                    return
                gc.freeze()  # or each full collection would go through all that numba holds
                self._process.exit_when_stalled(config.rater.stall_seconds)
            async with open_consumer(config.kafka, **group) as consumer:
                await note_beginnings(broker, self._store, consumer.committed)
                await self._store.raise_format()
                self._has_connected = True
                session = self.session = Session(self._process, self._store, broker, consumer, self._repairs)
                stopping = asyncio.ensure_future(self._process.stopping.wait())
                try:
                    session.join(deliver)
                    await asyncio.wait([stopping, session.tasks.failure], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
                finally:
                    self.session = None
                    stopping.cancel()
                    await session.leave()
                if not self._process.stopping.is_set():
                    raise session.tasks.failure.result()


def _compile_kernels() -> None:
    """A first run takes longer over this than a group member may be silent, so it comes before joining."""
    ladder = Ladder.new("-", ModelSettings())

    def apply(event: Event) -> None:
        apply_batch(ladder, [Entry(0, 0, event, b"")])

    sides = [Side([Participant("a")], 1), Side([Participant("b")], 0)]
    apply(Match(ladder="-", match_id="1", played_at=datetime.now(UTC), sides=sides))
    for part in plan_solve(ladder, "1"):
        apply(part)
    apply(Void(ladder="-", command_id="1", match_ids=["1"]))


async def run_rater(process: Process) -> None:
    """SIGTERM lets each ladder finish its batch."""
    async with open_store(process.config.redis, wait_until=process.stopping) as store:
        rater = _Rater(process, store)
        app = _App("ladderline-rater", web_enabled=False, agent_supervisor=CrashingSupervisor)
        chunks = app.channel(maxsize=2)

        @app.agent(chunks)
        async def route(stream: faust.StreamT[Chunk]) -> None:
            async for partition, records, start, end in stream:
                if partition.is_open:
                    await partition.tasks.attempt(partition.route(records, start, end))

        @app.timer(_SAVE_SECONDS, traced=False)  # type: ignore[untyped-decorator]
        async def save_checkpoints() -> None:
            if session := rater.session:
                await session.tasks.attempt(session.save())

        @app.timer(process.config.rater.audit_seconds, traced=False)  # type: ignore[untyped-decorator]
        async def audit() -> None:
            if session := rater.session:
                await session.tasks.attempt(session.audit())

        await app.start()
        rating = asyncio.ensure_future(rater.run(chunks.put))  # type: ignore[arg-type]
        crashed = asyncio.ensure_future(app.wait_until_stopped())
        try:
            await asyncio.wait([rating, crashed], return_when=asyncio.FIRST_COMPLETED)
            if not rating.done():
                raise app.crash_reason or RuntimeError("the Faust app stopped by itself")
            rating.result()
        finally:
            rating.cancel()
            await app.stop()
