"""How far one reading of a partition has come, which its lanes share."""

from collections import deque
from itertools import islice

from aiokafka import AIOKafkaConsumer, TopicPartition

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.clients import KafkaAway
from ladderline.pipeline.broker.homes import Snapshot
from ladderline.pipeline.client.entries import Refusal
from ladderline.pipeline.ladder.log import Entry
from ladderline.pipeline.store.store import Store
from ladderline.workers.rater.outputs import send_rejects
from ladderline.workers.rater.repairs import Repairs


class Behind(Exception):
    """Redis has lost some of what was committed to it."""

    def __init__(self, ladder: str, offset: int, reached: int) -> None:
        super().__init__(f"ladder {ladder!r} is at offset {offset}, and had reached {reached}")


class Reading:
    """Redis says how far the state is stored. The group's offset in Kafka, which outlives a loss of Redis,
    says how far everything is published: reading before it again sends nothing.
    """

    def __init__(
        self,
        which: TopicPartition,
        consumer: AIOKafkaConsumer,
        broker: Broker,
        store: Store,
        repairs: Repairs,
    ) -> None:
        self.which, self.number, self.consumer = which, which.partition, consumer
        self.broker, self.store, self.repairs = broker, store, repairs
        self.stored: dict[str, int] = {}  # each ladder's offset in Redis
        self.begun: set[str] = set()  # the ladders that are new with this reading
        self.routed = self.published = self.first_end = 0

    async def beginning(self) -> int:
        return int((await self.consumer.beginning_offsets([self.which]))[self.which])

    async def end(self) -> int:
        return int((await self.consumer.end_offsets([self.which]))[self.which])

    async def committed(self) -> int:
        """The group's offset in Kafka."""
        return await self.consumer.committed(self.which) or 0

    def own_ladders(self) -> list[str]:
        """The ladders whose home is this partition."""
        return [home.ladder for home in self.broker.homes.known.values() if home.partition == self.number]

    def check_homes(self) -> None:
        if self.broker.homes.has_gone_back:  # a new session claims them again
            raise KafkaAway("Kafka has lost records of the homes topic")

    def snapshot_of(self, ladder: str) -> Snapshot | None:
        """The one that a refill starts from. With no `archive.url`, it reads the whole log."""
        return self.broker.homes.snapshots.get(ladder) if self.broker.config.archive.url else None

    @property
    def archived_to(self) -> int:
        """The offset before which a refill needs nothing but snapshots."""
        return self.broker.homes.archived_to(self.number) if self.broker.config.archive.url else 0

    def least_epoch(self, offset: int) -> int:
        return self.broker.homes.least_epoch(self.number, offset)

    def run_length(self, entries: deque[Entry], most: int) -> int:
        """How many entries from the front, up to `most`, have no rise of the least epoch among them."""
        for loss in self.broker.homes.losses:
            if loss.partition == self.number and entries[0].offset < loss.offset:
                most = sum(entry.offset < loss.offset for entry in islice(entries, most))
        return most

    def has_published(self, offset: int) -> bool:
        """Whether some rater has already published all that comes of the records before `offset`."""
        return offset <= self.published

    @property
    def is_current(self) -> bool:
        """Whether it has routed all that an earlier rater can have seen."""
        return self.routed >= self.first_end

    def has_caught_up(self, offset: int, *, more: bool) -> bool:
        """Whether a ladder at `offset`, with or without `more` in its lane, is as far as it has ever been."""
        return offset >= self.first_end or (self.is_current and not more)

    async def reject(self, refusals: list[Refusal]) -> None:
        if unsent := [refusal for refusal in refusals if refusal.offset >= self.published]:
            await send_rejects(self.broker.sender, self.number, unsent)
