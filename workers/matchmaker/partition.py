"""One partition of `tickets`, with the queues whose home it is."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.sender import Record
from ladderline.pipeline.broker.topics import LOBBIES, REJECTS, TICKETS
from ladderline.pipeline.client.tickets import home_of
from ladderline.pipeline.matchmaking.queue.book import REMEMBERED_MS
from ladderline.pipeline.store.queues import StoredQueue
from ladderline.pipeline.store.store import Store
from ladderline.schemas.errors import InputError
from ladderline.schemas.messages import SCHEMA_VERSION
from ladderline.schemas.queues import (
    TICKET_BYTES,
    QueueLobby,
    TicketReject,
    decode_ticket_record,
    no_such_queue,
)
from ladderline.workers import metrics
from ladderline.workers.matchmaker.runner import Logged, Runner

_SAVE_SECONDS = 1.0


class Partition:
    """It publishes, then stores, then moves the group's offset. A crash between any two only repeats work.

    Redis says how far each queue is stored. The group's offset, which outlives Redis, says how far
    everything is published.
    """

    def __init__(
        self, which: TopicPartition, consumer: AIOKafkaConsumer, broker: Broker, store: Store
    ) -> None:
        self.which, self._consumer, self._broker, self._store = which, consumer, broker, store
        self._runners: dict[str, Runner] = {}
        self._homes: dict[str, int] = {}
        self._parcel: dict[tuple[str, int], list[Record]] = defaultdict(list)
        self._counts: dict[str, int] = {}  # of each topic's partitions
        self.fetched = self._taken = self._published = self._first_end = 0
        self._saved_at = 0.0

    @property
    def is_current(self) -> bool:
        """Whether it has read every decision of the matchmakers before it."""
        return self._taken >= self._first_end

    async def open(self) -> None:
        """Claims its queues, and sets `fetched` to where reading must begin."""
        consumer, which, sender = self._consumer, self.which, self._broker.sender
        for topic in (TICKETS, LOBBIES, REJECTS):
            self._counts[topic] = await sender.partitions(topic, fresh=topic == TICKETS)
        self._homes = {name: home_of(name, self._counts[TICKETS]) for name in self._broker.config.queues}
        first, end = (
            (await consumer.beginning_offsets([which]))[which],
            (await consumer.end_offsets([which]))[which],
        )
        committed = await consumer.committed(which) or 0
        self._published, self._first_end = committed if first <= committed <= end else first, end
        for name in (name for name, home in self._homes.items() if home == which.partition):
            stored = StoredQueue(self._store.redis, self._store.prefix, name)
            claimed = await stored.claim()
            runner = self._runners[name] = Runner(
                name, which.partition, stored, claimed, self._store, self._broker
            )
            if (
                claimed.position
                and claimed.position.partition == which.partition
                and claimed.position.offset <= end
            ):
                runner.offset = max(first, claimed.position.offset)
            else:
                runner.offset, runner.refilled_to = await self._refill_start(), self._published
        self.fetched = self._taken = min([self._published, *(one.offset for one in self._runners.values())])

    async def _refill_start(self) -> int:
        """An offset early enough to tell each remembered ticket from a repeat of an older one."""
        since = int(1_000 * time.time()) - 2 * REMEMBERED_MS
        found = (await self._consumer.offsets_for_times({self.which: since}))[self.which]
        return min(self._published, found.offset) if found else self._published

    def close(self) -> None:
        for name in self._runners:
            metrics.forget_queue(name)

    async def take(self, records: Sequence[ConsumerRecord], end: int) -> None:
        """`end` may be past the last record, since transaction markers take offsets too."""
        by_queue = self._route(records)
        for name, logged in by_queue.items():
            for output in await self._runners[name].take(logged, self._published):
                if isinstance(output, QueueLobby):
                    self._post(LOBBIES, name, msgspec.json.encode(output))
                else:
                    ticket, offset, reason = output
                    self._reject(offset, msgspec.json.encode(ticket), reason, name, ticket.ticket_id)
        if self._parcel:
            await self._broker.sender.send_together(self._parcel)
            self._parcel = defaultdict(list)
        self._taken = end
        for name, runner in self._runners.items():
            runner.offset = max(runner.offset, end)
            if name in by_queue:
                if self.is_current:
                    await runner.admit()
                await runner.commit(is_current=self.is_current)

    def _route(self, records: Sequence[ConsumerRecord]) -> dict[str, list[Logged]]:
        """Sorts out its own queues' records. Another partition's are sent on, and bad ones rejected."""
        by_queue = defaultdict(list)
        for each in records:
            raw, is_new = each.value or b"", each.offset >= self._published
            try:
                record = decode_ticket_record(raw)
            except InputError as error:
                if is_new:
                    self._reject(each.offset, raw, str(error))
                continue
            if runner := self._runners.get(record.queue):
                if each.offset >= runner.offset:
                    by_queue[record.queue].append(Logged(record, each.offset, each.timestamp or 0))
            elif is_new and record.queue in self._homes:
                self._post(TICKETS, record.queue, raw)
            elif is_new:
                self._reject(
                    each.offset,
                    raw,
                    no_such_queue(record.queue),
                    record.queue,
                    getattr(record, "ticket_id", None),
                )
        return by_queue

    def _post(self, topic: str, queue: str, value: bytes) -> None:
        self._parcel[topic, home_of(queue, self._counts[topic])].append(Record(queue.encode(), value))

    def _reject(
        self, offset: int, raw: bytes, reason: str, queue: str | None = None, ticket_id: str | None = None
    ) -> None:
        kept = raw[:TICKET_BYTES]
        reject = TicketReject(
            SCHEMA_VERSION,
            None,
            self.which.partition,
            offset,
            reason,
            kept,
            kept != raw,
            TICKETS,
            queue,
            ticket_id,
        )
        # With no key, since a key there is a ladder's name, and a queue often has the same one.
        self._parcel[REJECTS, self.which.partition % self._counts[REJECTS]].append(
            Record(None, msgspec.json.encode(reject))
        )
        metrics.TICKET_REJECTS.inc()

    async def round(self) -> None:
        for runner in self._runners.values() if self.is_current else ():
            await runner.admit()
            await runner.round()
            await runner.commit(is_current=True)
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            await self.save()

    async def save(self) -> None:
        if self._taken > self._published:
            self._published, self._saved_at = self._taken, time.monotonic()
            with suppress(CommitFailedError, IllegalStateError):  # the next owner repeats a little
                await self._consumer.commit({self.which: self._taken})
