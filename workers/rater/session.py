"""A rater's time in the consumer group, from joining until it stops or Kafka fails it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.clients import KafkaAway, cancel_all
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.store.store import Store
from ladderline.pipeline.store.writer import Replaced
from ladderline.schemas.errors import ArchiveError
from ladderline.workers import metrics
from ladderline.workers.monitoring.remarks import remark
from ladderline.workers.process import Process, back_off
from ladderline.workers.rater.fair_share import FairSemaphore
from ladderline.workers.rater.lane import HeldOver
from ladderline.workers.rater.losses import LogCheck
from ladderline.workers.rater.origin import check_origin
from ladderline.workers.rater.partition import MATCHES_AT_ONCE, Partition
from ladderline.workers.rater.reading import Behind
from ladderline.workers.rater.repairs import Repairs
from ladderline.workers.rater.tasks import Tasks

_RECORDS_A_FETCH = 10_000
_GRACE_SECONDS = 5  # for a batch to finish. Cutting one short is safe, and only repeats work.
_REPAIR_SECONDS = 0.25
_CALM_SECONDS = 10  # a failure this long after the last starts the back-off again


class Chunk(NamedTuple):
    partition: Partition
    records: list[ConsumerRecord]
    start: int
    end: int  # may be past the last record, since transaction markers take offsets too


class Session(ConsumerRebalanceListener):  # type: ignore[misc]
    """A failure of Redis restarts one partition. Any other ends the session, through `tasks.failure`."""

    def __init__(
        self,
        process: Process,
        store: Store,
        broker: Broker,
        consumer: AIOKafkaConsumer,
        repairs: Repairs,
        log_check: LogCheck,
    ) -> None:
        self._process, self._store, self._broker, self._consumer = process, store, broker, consumer
        self._repairs, self._turns = repairs, FairSemaphore(MATCHES_AT_ONCE)
        self._log_check, self.tasks = log_check, Tasks()
        self._handing_over = asyncio.Lock()
        self._keepers: list[asyncio.Task[None]] = []
        self._partitions: dict[TopicPartition, Partition] = {}
        self._kept: dict[TopicPartition, dict[str, HeldOver]] = {}
        self._progress: dict[TopicPartition, float] = {}
        self._in_group = self._leaving = False

    def join(self, deliver: Callable[[Chunk], Awaitable[None]]) -> None:
        self._consumer.subscribe([self._broker.config.kafka.topic_prefix + MATCHES], listener=self)
        self.tasks.start(self._fetch(deliver))
        self.tasks.start(self._repair())

    async def leave(self) -> None:
        self._leaving = True
        await self.on_partitions_revoked([])
        await self.tasks.stop(0)
        if self._process.stopping.is_set():
            self.tasks.start(self._repairs.run(self._broker.sender))
            await self.tasks.stop(_GRACE_SECONDS)

    async def on_partitions_assigned(self, assigned: list[TopicPartition]) -> None:
        for which in assigned:
            self._consumer.seek(which, 0)  # or the client would look for a position of its own
            self._consumer.pause(which)
        self._kept = {which: self._kept[which] for which in assigned if which in self._kept}
        if not self._leaving:
            self._progress = dict.fromkeys(assigned, self._process.progress_at)
            self._keepers = [self.tasks.start(self._keep(which)) for which in assigned]
            self._in_group = True

    async def on_partitions_revoked(self, revoked: list[TopicPartition]) -> None:
        self._in_group = self._process.ready = False
        async with self._handing_over:  # leaving has to wait for a rebalance's hand-over
            await cancel_all(self._keepers)
            partitions, self._partitions = self._partitions, {}
            await asyncio.gather(*map(self._hand_over, partitions.values()))

    async def _hand_over(self, partition: Partition) -> None:
        was_open = partition.is_open
        await partition.close(_GRACE_SECONDS)
        if was_open and not (partition.is_saved or partition.tasks.failure.done()):
            partition.tasks.start(partition.save())
            await partition.tasks.stop(_GRACE_SECONDS)
        if not partition.tasks.failure.done():
            self._kept[partition.which] = partition.keep()

    async def _keep(self, which: TopicPartition) -> None:
        failures = 0
        reached: dict[str, int] = {}
        while True:
            shared = self._consumer, self._broker, self._store, self._repairs, self._turns, self._log_check
            partition = self._partitions[which] = Partition(which, *shared, self._kept.pop(which, {}))
            started = time.monotonic()
            try:
                await partition.open(reached)
                raise await asyncio.shield(partition.tasks.failure)
            except (Replaced, Behind, *REDIS_ERRORS) as error:
                cause = type(error).__name__.lower() if isinstance(error, Replaced | Behind) else "redis"
                metrics.RECOVERIES.labels(cause).inc()
                self._process.held_up(
                    f"partition {which.partition} starts again from Redis at {self._store.address}: {error}"
                )
            except ArchiveError as error:  # a refill or a rebuild needs it, and never goes on without
                metrics.ARCHIVE_FAILURES.inc()
                self._process.held_up(f"partition {which.partition} waits: {error}")
                remark(f"partition {which.partition} has had to wait in the last hour: {error}")
            await partition.close(_GRACE_SECONDS)
            reached = partition.stored or reached
            failures = failures + 1 if time.monotonic() - started < _CALM_SECONDS else 1
            await asyncio.sleep(back_off(failures))

    async def _repair(self) -> None:
        while True:
            await asyncio.sleep(_REPAIR_SECONDS)
            with suppress(*REDIS_ERRORS):
                await self._repairs.run(self._broker.sender)

    def _open_partitions(self) -> list[Partition]:
        return [partition for partition in self._partitions.values() if partition.is_open]

    async def _fetch(self, deliver: Callable[[Chunk], Awaitable[None]]) -> None:
        while True:
            try:
                fetched = await self._consumer.getmany(timeout_ms=500, max_records=_RECORDS_A_FETCH)
            except OffsetOutOfRangeError as error:
                # The next session finds out whether they have expired, or the log has lost its tail.
                raise KafkaAway(f"Kafka does not have the records that come next: {error}") from None
            chunks = []
            for partition in self._open_partitions():
                # An open partition has a position, so nothing else runs between the fetch and here.
                end = await self._consumer.position(partition.which)
                if end > partition.fetched:
                    chunks.append(Chunk(partition, fetched.get(partition.which, []), partition.fetched, end))
                    partition.fetched = end
            for chunk in chunks:
                await deliver(chunk)

    async def save(self) -> None:
        await asyncio.gather(*(p.tasks.attempt(p.save()) for p in self._open_partitions() if not p.is_saved))
        self._process.ready = self._in_group and len(self._open_partitions()) == len(self._progress)

    async def audit(self) -> None:
        """Checks each partition. The rater has made progress only as lately as its slowest one."""
        with suppress(*REDIS_ERRORS):  # each partition meets the error too, and starts again
            await check_origin(self._broker, self._store)
        ends = await self._broker.ends(MATCHES)
        known = [partition for partition in self._open_partitions() if partition.number in ends]
        await asyncio.gather(*(p.tasks.attempt(p.audit(ends[p.number])) for p in known))
        if self._in_group:
            for which, partition in self._partitions.items():
                self._progress[which] = max(self._progress[which], partition.progress_at)
            self._process.progressed(min(self._progress.values(), default=None))
