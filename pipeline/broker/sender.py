"""Sends records to a chosen partition, in order."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from aiokafka import AIOKafkaProducer
from msgspec import Struct

from ladderline.pipeline.broker.clients import KafkaAway, address_of, cancel_all
from ladderline.pipeline.broker.risks import USUAL_BATCH_BYTES, mending
from ladderline.pipeline.together import Together
from ladderline.schemas.config import KafkaConfig
from ladderline.schemas.errors import ServiceError

T = TypeVar("T")
Headers = Sequence[tuple[str, bytes]]
_FEW = 16  # fewer records than this share a batch with other callers'; more are far cheaper in their own
_ANSWER_SECONDS = 30.0
_FRAMING_BYTES = 128  # at most, of a batch with one record and one header


class Record(Struct, frozen=True, gc=False):
    key: bytes | None
    value: bytes | None
    headers: Headers = ()
    timestamp: int | None = None  # by default, now

    @property
    def size(self) -> int:
        headers = sum(len(name) + len(value or b"") for name, value in self.headers)
        return _FRAMING_BYTES + len(self.key or b"") + len(self.value or b"") + headers


Parcel = Mapping[tuple[str, int], Sequence[Record]]  # by topic and partition


class Sender:
    """Topics are named without their prefix. `batch_bytes` has their limits, where those are known."""

    def __init__(
        self, producer: AIOKafkaProducer, config: KafkaConfig, batch_bytes: Mapping[str, int] | None = None
    ) -> None:
        self._producer, self._prefix = producer, config.topic_prefix
        self._config, self._batch_bytes = config, batch_bytes or {}
        self._parcels = Together(self._send_all)

    def limit(self, topic: str) -> int:
        """The greatest `Record.size` that the topic takes."""
        return self._batch_bytes.get(topic, USUAL_BATCH_BYTES)

    def _check(self, topic: str, size: int) -> None:
        """Here, since the broker's refusal would spoil the producer for every record after it."""
        if size > self.limit(topic):
            name, enough = self._prefix + topic, {"max.message.bytes": max(size, USUAL_BATCH_BYTES)}
            raise ServiceError(
                f"a record of {size:,} bytes is too large for topic {name}, which has "
                f"max.message.bytes={self.limit(topic)}; {mending(self._config, name, enough)}"
            )

    async def partitions(self, topic: str, *, fresh: bool = False) -> int:
        if fresh:
            await self._producer.client.force_metadata_update()
        return len(await self._producer.partitions_for(self._prefix + topic))

    async def send(self, topic: str, partition: int, records: Sequence[Record]) -> int:
        """Returns, once all are acknowledged by every replica in sync, the offset after the last.

        After an error, any of them may or may not be delivered.
        """
        if partition >= await self.partitions(topic):
            await self.partitions(topic, fresh=True)
        name, producer = self._prefix + topic, self._producer
        acknowledgements: list[Any] = []
        last_count = 1
        if len(records) < _FEW:
            self._check(topic, max((one.size for one in records), default=0))
            for one in records:
                acknowledgements.append(
                    await producer.send(name, one.value, one.key, partition, one.timestamp, list(one.headers))
                )
        else:
            for batch in self._batches(records):
                self._check(topic, batch.size())
                last_count = batch.record_count()
                acknowledgements.append(await producer.send_batch(batch, name, partition=partition))
        landed = await self._answer(asyncio.gather(*acknowledgements))
        return int(landed[-1].offset) + last_count if landed else 0

    async def send_together(self, parcel: Parcel) -> None:
        """As `send`, in batches and round trips that it shares with other callers, as it does any error."""
        await self._parcels(parcel)

    async def _send_all(self, parcels: list[Parcel]) -> list[None]:
        joined: dict[tuple[str, int], list[Record]] = defaultdict(list)
        for parcel in parcels:
            for place, records in parcel.items():
                joined[place] += records
        sends = [asyncio.create_task(self.send(*place, records)) for place, records in joined.items()]
        try:
            await asyncio.gather(*sends)
        except BaseException:
            await cancel_all(sends)
            raise
        return [None] * len(parcels)

    async def flush(self) -> None:
        """Waits for all that is on its way, including what a cancelled `send` has left."""
        await self.send_together({})
        await self._answer(self._producer.flush())

    async def _answer(self, request: Awaitable[T]) -> T:
        """An idempotent producer would try again for ever."""
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                return await request
        except TimeoutError:
            raise KafkaAway(f"Kafka at {address_of(self._config)} has stopped answering") from None

    def _batches(self, records: Iterable[Record]) -> Iterable[Any]:
        batch = self._producer.create_batch()
        for one in records:
            # An empty batch takes a record of any size, so this runs at most twice.
            while not batch.append(
                timestamp=one.timestamp, key=one.key, value=one.value, headers=list(one.headers)
            ):
                yield batch
                batch = self._producer.create_batch()
        yield batch
