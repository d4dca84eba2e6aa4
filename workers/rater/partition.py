"""One partition of `matches`: runs a lane for each of its ladders, and knows how far all are done."""

import asyncio
import logging
import secrets
import time
from typing import TYPE_CHECKING

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.clients import KafkaAway
from ladderline.pipeline.ladder.log import Entry
from ladderline.pipeline.store.changed import Changed
from ladderline.pipeline.store.marks import Mark, Marks, digest_of
from ladderline.pipeline.store.store import Checkpoint, Store
from ladderline.schemas.events import Archive, Configure, Erase
from ladderline.workers import metrics
from ladderline.workers.rater.audit_sample import AuditSample
from ladderline.workers.rater.fair_share import FairSemaphore
from ladderline.workers.rater.lane import HeldOver, Lane
from ladderline.workers.rater.losses import LogCheck
from ladderline.workers.rater.opening import find_start
from ladderline.workers.rater.reading import Behind, Reading
from ladderline.workers.rater.repairs import Repairs
from ladderline.workers.rater.routing import find_routes
from ladderline.workers.rater.tasks import Tasks

if TYPE_CHECKING:
    from ladderline.workers.rater.archiving import Archiver

MATCHES_AT_ONCE = 1_000  # in a rater's batches, from rating until they are published
_BATCH_WEIGHT = 10  # a batch's fixed cost, in matches
_SLOW_STEPS_AT_ONCE = 16
_LISTED_AN_AUDIT = 100
_BACKLOG_BYTES = 4 * 2**20  # of records waiting in lanes; past it, the partition is not fetched

_log = logging.getLogger(__name__)


class Partition:
    """Lives from an assignment or a failure until the next. A new one starts from what Redis holds."""

    def __init__(
        self,
        which: TopicPartition,
        consumer: AIOKafkaConsumer,
        broker: Broker,
        store: Store,
        repairs: Repairs,
        turns: FairSemaphore,
        log_check: LogCheck,
        kept: dict[str, HeldOver],
    ) -> None:
        self.which, self.number, self._consumer = which, which.partition, consumer
        self.config, self.broker, self.store = broker.config, broker, store
        self.tasks = Tasks()
        self.fetched = 0
        self._reading = Reading(which, consumer, broker, store, repairs)
        self._log_check, self._marks = log_check, Marks(store, self.number)
        self._progress_at, self._backlog = 0.0, 0
        self._has_opened = self._is_held = False
        self._saved: Checkpoint | None = None
        self._lanes = {name: Lane(self._reading, broker.homes.known[name], one) for name, one in kept.items()}
        self._tended: set[str] = set()
        self._tending = asyncio.Lock()
        self._unfinished: dict[str, int] = {}  # for each running lane, an offset that it has not passed
        self._quick_turns, self._slow_turns = turns, FairSemaphore(_SLOW_STEPS_AT_ONCE)
        self._audit_sample = AuditSample(store.node_of)
        self._changed: set[str] = set()  # which the other workers have yet to be told of
        self._deleted: set[str] = set()
        self._to_list: list[str] = []  # which audits register again, in turn
        self._unconfigured: list[str] = []  # whose settings are yet to be compared with the config
        self._archiver: Archiver | None = None
        self._archiving: asyncio.Task[None] | None = None
        if self.config.archive.url:  # Parquet's library takes memory that other raters can spare
            from ladderline.workers.rater import archiving

            self._archiver = archiving.Archiver(
                self._reading, self.number, lambda name: self._lane(name).copy(), lambda: self.is_open
            )

    @property
    def is_open(self) -> bool:
        """False from the moment that anything fails: records after a lost run must not be rated."""
        return self._has_opened and not self.tasks.failure.done()

    @property
    def stored(self) -> dict[str, int]:
        """The offset at which it last saw each of its ladders in Redis."""
        return self._reading.stored

    async def open(self, reached: dict[str, int]) -> None:
        """Starts fetching, and wakes the ladders that have work left over. `reached` is `find_start`'s."""
        reading = self._reading
        start, offsets = await find_start(reading, self._log_check, self._marks, reached, self._progressed)
        self.fetched = reading.routed = start
        self._unconfigured = reading.own_ladders()
        await self._announce_settings()
        self._has_opened, self._changed = True, set(offsets)
        self._deleted = {name for name, offset in offsets.items() if offset.deleted}
        for name, offset in sorted(offsets.items(), key=lambda pair: pair[1].stored):
            self._audit_sample.wrote(name)
            if offset.published < offset.stored or offset.postponed:
                self._wake(name, start)
        with_snapshots = filter(reading.snapshot_of, reading.own_ladders())
        for name, offset in (await self.store.offsets(with_snapshots)).items():
            if offset.stored < self.broker.homes.snapshots[name].offset:  # no later record may wake it
                self._wake(name, start)
        self._consumer.seek(self.which, start)
        self._consumer.resume(self.which)
        _log.info("reading partition %d from offset %d of %d", self.number, start, reading.first_end)

    async def close(self, grace_seconds: float) -> None:
        """Lets each lane finish the batch that it is on."""
        self._has_opened = False
        if self.which in self._consumer.assignment():
            self._consumer.pause(self.which)
        await self.tasks.stop(grace_seconds)
        metrics.forget_partition(self.number)

    def keep(self) -> dict[str, HeldOver]:
        """The ladders in memory that are as Redis has them. Call it after `close`."""
        return {name: kept for name, lane in self._lanes.items() if (kept := lane.keep())}

    def _progressed(self) -> None:
        self._progress_at = time.monotonic()

    @property
    def progress_at(self) -> float:
        """When it last moved, counting its slowest lane, so that busy ladders cannot hide a stuck one."""
        return min((self._lanes[name].progress_at for name in self._unfinished), default=self._progress_at)

    async def route(self, records: list[ConsumerRecord], start: int, end: int) -> None:
        """Hands each record to its ladder's lane, its ladder's home, or `rejects`."""
        reading = self._reading
        if start != reading.routed:
            raise RuntimeError(f"partition {self.number} has skipped from offset {reading.routed} to {start}")
        for last in records[-1:]:
            await self._marks.add(Mark(last.offset, digest_of(last.timestamp, last.value)))
        routes = await find_routes(reading, records, start, end)
        for name, entries in routes.to_rate.items():
            self._wake(name, entries[0].offset).queue.extend(entries)
            self._backlog += sum(len(entry.raw) for entry in entries)
        self._hold_or_fetch()
        await reading.reject(routes.to_reject)
        if routes.to_forward:
            await self.broker.sender.send_together(routes.to_forward)
            metrics.RECORDS_FORWARDED.inc(sum(map(len, routes.to_forward.values())))

        was_current, reading.routed = reading.is_current, end
        if reading.is_current and not was_current:
            for name in [
                name for name, lane in self._lanes.items() if lane.owes_ratings or lane.has_postponed
            ]:
                self._wake(name, reading.first_end - 1)
        self._progressed()

    def _wake(self, name: str, offset: int) -> Lane:
        lane = self._lane(name)
        if name not in self._unfinished and self.is_open:
            lane.progress_at = self._progress_at
            self.tasks.start(self._run(name, lane))
        self._unfinished.setdefault(name, offset)
        return lane

    def _lane(self, name: str) -> Lane:
        if name not in self._lanes:
            self._lanes[name] = Lane(self._reading, self.broker.homes.known[name])
        return self._lanes[name]

    async def _run(self, name: str, lane: Lane) -> None:
        while self.is_open:
            weight = _BATCH_WEIGHT + min(len(lane.queue), self.config.rater.batch_size)
            turns, weight = (self._quick_turns, weight) if lane.is_quick else (self._slow_turns, 1)
            async with turns.take(weight, lane.queue):
                if not self.is_open:
                    return
                finished = await lane.step()
            self._note_step(name, lane, finished)
            if lane.queue:
                self._unfinished[name] = lane.queue[0].offset
            elif not (lane.owes_ratings and self._reading.is_current):
                del self._unfinished[name]
                return

    def _note_step(self, name: str, lane: Lane, finished: list[Entry]) -> None:
        self._backlog -= sum(len(entry.raw) for entry in finished)
        self._hold_or_fetch()
        lane.progressed()
        self._progressed()
        self._audit_sample.wrote(name)
        self._changed.add(name)
        (self._deleted.add if lane.is_deleted else self._deleted.discard)(name)
        if name not in self._tended and lane.needs_tending and self.is_open:
            self._tended.add(name)
            self.tasks.start(self._tend(name, lane))
        if finished and isinstance(finished[0].event, Archive | Erase):
            self._archive()

    def _archive(self) -> None:
        """Starts a round of archiving, unless one is under way."""
        is_under_way = self._archiving and not self._archiving.done()
        if self._archiver and self.is_open and self._reading.is_current and not is_under_way:
            self._archiving = self.tasks.start(self._archiver.make_round())

    async def _tend(self, name: str, lane: Lane) -> None:
        while self.is_open and lane.needs_tending:
            async with self._tending:
                await lane.tend()
        self._tended.remove(name)

    def _hold_or_fetch(self) -> None:
        if (full := self._backlog > _BACKLOG_BYTES) != self._is_held:
            self._is_held = full
            if self.is_open and self.which in self._consumer.assignment():
                (self._consumer.pause if full else self._consumer.resume)(self.which)

    @property
    def done(self) -> int:
        """Every record before this offset is committed and published, forwarded, or rejected."""
        return min([self._reading.routed, *self._unfinished.values()])

    @property
    def is_saved(self) -> bool:
        return not self._changed and self._saved is not None and self._saved.offset == self.done

    async def save(self) -> None:
        changed, self._changed = self._changed, set()
        await Changed(self.store).mark(changed)
        checkpoint = Checkpoint(self.done, dict(self._reading.stored))
        if checkpoint.offset > self._reading.published:
            try:
                await self._consumer.commit({self.which: checkpoint.offset})
            except CommitFailedError:
                return  # the group is being reshuffled, and the next owner repeats a little
            self._reading.published = checkpoint.offset
        await self.store.save_checkpoint(self.number, checkpoint)
        self._saved = checkpoint

    async def audit(self, end: int) -> None:
        """Raises if Redis or Kafka has lost anything. Lets idle ladders go. `end` is the partition's."""
        reading = self._reading
        reading.check_homes()
        written = self._consumer.highwater(self.which) or 0  # past `end` while a transaction is open
        metrics.CONSUMER_LAG.labels(self.number).set(max(0, max(end, written) - self.done))
        expected = {name: reading.stored[name] for name in self._audit_sample.next(reading.stored)}
        finished = expected.keys() - self._unfinished.keys() if reading.is_current else set()
        for name, offsets in (await self.store.offsets(expected)).items():
            # A backup made between a commit and its publishing has the right offset, and a full outbox.
            if (at := offsets.published if name in finished else offsets.stored) < expected[name]:
                raise Behind(name, at, expected[name])
        if not await self._log_check.holds(self.number, self._marks):  # the next session recovers
            raise KafkaAway(f"Kafka has lost records of partition {self.number} of {self.which.topic}")
        # These are written again, in case they alone were lost.
        await self.store.raise_format()
        await self.store.list_all(self.broker.homes.known.keys() - self.broker.homes.vacant)
        self._to_list = self._to_list or list(reading.stored)
        listing, self._to_list = set(self._to_list[:_LISTED_AN_AUDIT]), self._to_list[_LISTED_AN_AUDIT:]
        if await self.store.register(listing - self._deleted - self._unfinished.keys()):
            await self.store.register(reading.stored.keys() - self._deleted - self._unfinished.keys())
        # A ladder can have a home and no record that counts. Readers would wait for it while it was listed.
        unborn = (
            set(reading.own_ladders()) - reading.stored.keys() if self.done >= reading.first_end else set()
        )
        await self.store.unregister((self._deleted | unborn) - self._unfinished.keys())
        self._saved = None

        unused_since = time.monotonic() - self.config.rater.idle_seconds
        for name in [name for name, lane in self._lanes.items() if lane.used_at < unused_since]:
            lane, is_busy = self._lanes[name], name in self._unfinished or name in self._tended
            if not (is_busy or lane.is_in_use or lane.owes_ratings or lane.has_postponed):
                del self._lanes[name]
                _log.info("ladder %r is idle, and has left memory", name)
        if self.done >= end:
            self._progressed()
        if self.done >= reading.first_end:
            await self._announce_settings()
            self._unconfigured = []
            self._archive()

    async def _announce_settings(self) -> None:
        """Puts a change of the config on the log, so that the ladder stays a function of the log alone."""
        for name, stored in (await self.store.heads(self._unconfigured)).items():
            if stored and stored.notes.configured != (wanted := self.config.settings_for(name)):
                change = Configure(ladder=name, command_id=secrets.token_hex(12), settings=wanted)
                await self.broker.append(name, [change])
