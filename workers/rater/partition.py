"""One partition of `matches`: where to start reading, where each record goes, and how far all is done."""

import asyncio
import logging
import secrets
import time
from collections import defaultdict

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.homes import Home
from ladderline.pipeline.broker.sender import Record
from ladderline.pipeline.broker.signatures import check_key, sign
from ladderline.pipeline.broker.topics import CHANGES, MATCHES, POLICIES, RATINGS
from ladderline.pipeline.ladder.documents import ENGINE
from ladderline.pipeline.ladder.log import Entry
from ladderline.pipeline.store.store import Checkpoint, Store
from ladderline.schemas import limits
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.events import Configure, Match
from ladderline.workers import metrics
from ladderline.workers.rater.decoding import decode_records
from ladderline.workers.rater.lane import Behind, Lane
from ladderline.workers.rater.outputs import Refusal, send_rejects
from ladderline.workers.rater.repairs import Repairs
from ladderline.workers.rater.tasks import Tasks

_BACKLOG_BYTES = 4 * 2**20  # of records waiting in lanes; past it, the partition is not fetched
_LANES_AT_ONCE = 16

_log = logging.getLogger(__name__)


class Partition:
    """Lives from an assignment or a failure until the next. A new one starts from what Redis holds.

    Redis's checkpoint says how far the state is stored. The group's offset in Kafka, which outlives a loss
    of Redis, says how far everything is published: reading before it again sends nothing.
    """

    def __init__(
        self,
        which: TopicPartition,
        consumer: AIOKafkaConsumer,
        broker: Broker,
        store: Store,
        repairs: Repairs,
    ) -> None:
        self.which, self.number, self._consumer = which, which.partition, consumer
        self.config, self.broker, self.store, self.repairs = broker.config, broker, store, repairs
        self.tasks = Tasks()
        self.stored: dict[str, int] = {}  # each ladder's offset in Redis
        self.fetched = 0
        self._progress_at = 0.0
        self._reading = False
        self._routed = self._published = self._first_end = self._backlog = 0
        self._saved: Checkpoint | None = None
        self._lanes: dict[str, Lane] = {}
        self._unfinished: dict[str, int] = {}  # for each running lane, an offset that it has not passed
        self._slots = asyncio.Semaphore(_LANES_AT_ONCE)
        self._settings_checked = False

    @property
    def is_open(self) -> bool:
        """False from the moment that anything fails: records after a lost run must not be rated."""
        return self._reading and not self.tasks.failure.done()

    async def open(self) -> None:
        """Starts at the checkpoint, or earlier for any ladder that is missing or behind."""
        consumer, which = self._consumer, self.which
        await self.repairs.run(self.broker.sender)  # before the ladders move on, most doubts cost nothing
        check_key(self.config.commands, await self.broker.homes.signing_now())
        checkpoint = await self.store.checkpoint(self.number)
        offsets = await self.store.offsets(checkpoint.ladders)
        self.stored = {name: offset.stored for name, offset in offsets.items()}
        start = min(
            [checkpoint.offset, *(at for name, at in self.stored.items() if at < checkpoint.ladders[name])]
        )
        self._published = await consumer.committed(which) or 0
        self._first_end = (await consumer.end_offsets([which]))[which]
        if start < (first := (await consumer.beginning_offsets([which]))[which]):
            raise ServiceError(
                f"Redis needs partition {self.number} of {which.topic} from offset {start}, and Kafka has "
                f"it only from {first}; restore a later backup of Redis"
            )
        await self.check_end(max([checkpoint.offset, *self.stored.values()]))
        self.fetched = self._routed = start
        await self._announce_settings()
        self._reading = True
        for name, offset in offsets.items():
            if offset.published < offset.stored:
                self._wake(name, start)
        consumer.seek(which, start)
        consumer.resume(which)
        _log.info("reading partition %d from offset %d of %d", self.number, start, self._first_end)

    async def check_end(self, offset: int) -> None:
        if offset > self._first_end and offset > (await self._consumer.end_offsets([self.which]))[self.which]:
            raise ServiceError(
                f"Redis has read partition {self.number} of {self.which.topic} to offset {offset}, which is "
                "past its end: Kafka has lost records, or this Redis belongs with another Kafka"
            )

    async def close(self, grace_seconds: float) -> None:
        """Lets each lane finish the batch that it is on."""
        self._reading = False
        if self.which in self._consumer.assignment():
            self._consumer.pause(self.which)
        await self.tasks.stop(grace_seconds)
        metrics.forget_partition(self.number, list(self.stored))

    def _progressed(self) -> None:
        self._progress_at = time.monotonic()

    @property
    def progress_at(self) -> float:
        """When it last moved, counting its slowest lane, so that busy ladders cannot hide a stuck one."""
        return min((self._lanes[name].progress_at for name in self._unfinished), default=self._progress_at)

    def has_published(self, offset: int) -> bool:
        """Whether some rater has already published all that comes of the records before `offset`."""
        return offset <= self._published

    @property
    def is_current(self) -> bool:
        """Whether it has routed all that an earlier rater can have seen."""
        return self._routed >= self._first_end

    def has_caught_up(self, offset: int, *, more: bool) -> bool:
        """Whether a ladder at `offset`, with or without `more` in its lane, is as far as it has ever been."""
        return offset >= self._first_end or (self.is_current and not more)

    async def route(self, records: list[ConsumerRecord], start: int, end: int) -> None:
        """Hands each record to its ladder's lane, its ladder's home, or `rejects`."""
        if start != self._routed:
            raise RuntimeError(f"partition {self.number} has skipped from offset {self._routed} to {start}")
        homes = self.broker.homes
        entries, refusals = await self._decoded(records)
        by_ladder = defaultdict(list)
        for entry in entries:
            by_ladder[entry.event.ladder].append(entry)
        await self._claim([name for name in by_ladder if name not in homes.known])

        away: dict[int, list[Record]] = defaultdict(list)
        for name, theirs in by_ladder.items():
            if (home := homes.known.get(name)) is None:
                reason = f"ladder: there can be {limits.LADDERS:,} ladders"
                refusals += [Refusal(name, entry.offset, entry.raw, reason) for entry in theirs]
            elif home.partition != self.number:
                forwarded, too_large = self._forwarded([e for e in theirs if e.offset >= self._published])
                away[home.partition] += forwarded
                refusals += too_large
            elif new := [entry for entry in theirs if entry.offset >= self.stored.get(name, 0)]:
                self._wake(name, new[0].offset).queue.extend(new)
                self._weigh(sum(len(entry.raw) for entry in new))
        forwards = [self.broker.sender.send(MATCHES, number, forwarded) for number, forwarded in away.items()]
        await asyncio.gather(self.reject(refusals), *forwards)
        metrics.RECORDS_FORWARDED.inc(sum(map(len, away.values())))

        was_current, self._routed = self.is_current, end
        if self.is_current and not was_current:
            for name in [name for name, lane in self._lanes.items() if lane.owes_ratings]:
                self._wake(name, self._first_end - 1)
        self._progressed()

    async def _decoded(self, records: list[ConsumerRecord]) -> tuple[list[Entry], list[Refusal]]:
        """A signature counts only once `homes` has been read for revocations, after its record was."""
        commands, known = self.config.commands, self.broker.homes.signing
        entries, refusals = decode_records(records, commands, known)
        if commands.key and any(type(entry.event) is not Match for entry in entries):
            check_key(commands, signing := await self.broker.homes.signing_now())
            if signing != known:
                return decode_records(records, commands, signing)
        return entries, refusals

    async def _claim(self, ladders: list[str]) -> None:
        homes = self.broker.homes
        if ladders and not homes.full:
            await homes.refresh()
        if unknown := [name for name in ladders if name not in homes.known][
            : limits.LADDERS - len(homes.known)
        ]:
            width = min(
                [await self.broker.sender.partitions(topic) for topic in (CHANGES, RATINGS, POLICIES)]
            )
            await homes.claim(
                [Home(name, self.number, width, self.config.settings_for(name), ENGINE) for name in unknown]
            )

    def _forwarded(self, entries: list[Entry]) -> tuple[list[Record], list[Refusal]]:
        """Each keeps its timestamp, to be judged at home as it was here, unless the topic might refuse it."""
        records, refusals, limit, now = [], [], self.broker.sender.limit(MATCHES), 1000 * time.time()
        for entry in entries:
            ladder, sent_at = entry.event.ladder, entry.timestamp if 0 <= entry.timestamp <= now else None
            headers = () if type(entry.event) is Match else sign(self.config.commands, entry.raw)
            if (record := Record(ladder.encode(), entry.raw, headers, sent_at)).size <= limit:
                records.append(record)
            else:  # it came compressed, and cannot go on
                reason = f"the record is {record.size:,} bytes, and its topic takes {limit:,}"
                refusals.append(Refusal(ladder, entry.offset, entry.raw, reason))
        return records, refusals

    async def reject(self, refusals: list[Refusal]) -> None:
        if unsent := [refusal for refusal in refusals if refusal.offset >= self._published]:
            await send_rejects(self.broker.sender, self.number, unsent)

    def _wake(self, name: str, offset: int) -> Lane:
        if name not in self._lanes:
            self._lanes[name] = Lane(self, self.broker.homes.known[name])
        if name not in self._unfinished and self.is_open:
            self._lanes[name].progress_at = self._progress_at
            self.tasks.start(self._run(name, self._lanes[name]))
        self._unfinished.setdefault(name, offset)
        return self._lanes[name]

    async def _run(self, name: str, lane: Lane) -> None:
        while self.is_open:
            async with self._slots:
                if not self.is_open:
                    return
                finished = await lane.step()
            self._weigh(-sum(len(entry.raw) for entry in finished))
            lane.progressed()
            self._progressed()
            if lane.queue:
                self._unfinished[name] = lane.queue[0].offset
            elif not (lane.owes_ratings and self.is_current):
                del self._unfinished[name]
                return

    def _weigh(self, change: int) -> None:
        self._backlog += change
        if self.is_open and self.which in self._consumer.assignment():
            (self._consumer.pause if self._backlog > _BACKLOG_BYTES else self._consumer.resume)(self.which)

    @property
    def done(self) -> int:
        """Every record before this offset is committed and published, forwarded, or rejected."""
        return min([self._routed, *self._unfinished.values()])

    async def save(self) -> None:
        checkpoint = Checkpoint(self.done, dict(self.stored))
        if checkpoint == self._saved:
            return
        if checkpoint.offset > self._published:
            try:
                await self._consumer.commit({self.which: checkpoint.offset})
            except CommitFailedError:
                return  # the group is being reshuffled, and the next owner repeats a little
            self._published = checkpoint.offset
        await self.store.save_checkpoint(self.number, checkpoint)
        self._saved = checkpoint

    async def audit(self, end: int) -> None:
        """Raises Behind if Redis has lost a commit. Lets idle ladders go. `end` is the partition's."""
        written = self._consumer.highwater(self.which) or 0  # past `end` while a transaction is open
        metrics.CONSUMER_LAG.labels(self.number).set(max(0, max(end, written) - self.done))
        expected = dict(self.stored)
        finished = expected.keys() - self._unfinished.keys() if self.is_current else set()
        for name, offsets in (await self.store.offsets(expected)).items():
            # A backup made between a commit and its publishing has the right offset, and a full outbox.
            if (at := offsets.published if name in finished else offsets.stored) < expected[name]:
                raise Behind(f"ladder {name!r} is at offset {at}, and had reached {expected[name]}")
        await self.store.register(expected)
        self._saved = None  # so it is written again, in case the checkpoint alone was lost

        now = time.monotonic()
        for name, lane in list(self._lanes.items()):
            resting = name not in self._unfinished and not lane.owes_ratings
            if resting and now - lane.used_at > self.config.rater.idle_seconds:
                del self._lanes[name]
                _log.info("ladder %r is idle, and has left memory", name)
        if self.done >= end:
            self._progressed()
        if self.done >= self._first_end and not self._settings_checked:
            await self._announce_settings()
            self._settings_checked = True

    async def _announce_settings(self) -> None:
        """Puts a change of the config on the log, so that the ladder stays a function of the log alone."""
        for home in [home for home in self.broker.homes.known.values() if home.partition == self.number]:
            stored, wanted = await self.store.ladder(home.ladder), self.config.settings_for(home.ladder)
            if stored and stored.notes.configured != wanted:
                change = Configure(ladder=home.ladder, command_id=secrets.token_hex(12), settings=wanted)
                await self.broker.append(home.ladder, [change])
