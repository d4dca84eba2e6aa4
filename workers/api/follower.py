"""Reads the output topics once, on behalf of every request that waits for what its events did."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field

import msgspec

from pipeline.broker.broker import open_reader
from pipeline.broker.reading import Reader
from pipeline.broker.topics import CHANGES, REJECTS
from schemas.api import BATCH
from schemas.config import Config
from schemas.events import Match, OperatorCommand
from schemas.messages import RatingChange, Reject

_POLL_SECONDS = 0.01


class _Heading(msgspec.Struct):
    ladder: str
    match_id: str | None
    command_id: str | None


_HEADING, _CHANGE, _REJECT = map(msgspec.json.Decoder, (_Heading, RatingChange, Reject))


@dataclass(eq=False)
class Outcome:
    """What has been seen of one event. A command's messages are gathered into one `change`."""

    seen: asyncio.Event = field(default_factory=asyncio.Event)
    change: RatingChange | None = None
    moved: int = 0
    reason: str | None = None
    contested: bool = False  # whether another event that is being watched has its id

    def add(self, change: RatingChange) -> None:
        first = self.change
        if first is None:
            self.change = change
        elif (change.epoch, change.sequence) > (first.epoch, first.sequence) and change.command_id:
            first.epoch, first.sequence = change.epoch, change.sequence
            first.players += change.players[: BATCH - len(first.players)]
        else:
            return  # output is at least once
        self.moved += len(change.players)
        self.seen.set()


class Follower:
    def __init__(self) -> None:
        self.positions: dict[str, dict[int, int]] = {}  # by topic and partition
        # A change is known by its ladder and ids, and a reject by the bytes that were sent.
        self._watched: dict[object, list[Outcome]] = defaultdict(list)

    @property
    def idle(self) -> bool:
        return not self._watched

    @contextmanager
    def watching(self, events: Sequence[Match | OperatorCommand]) -> Iterator[list[Outcome]]:
        """Enter it before sending the events."""
        outcomes = [Outcome() for _ in events]
        watches: list[tuple[object, Outcome]] = []
        for event, outcome in zip(events, outcomes, strict=True):
            ids = (event.match_id, None) if isinstance(event, Match) else (None, event.command_id)
            watches += [((event.ladder, *ids), outcome), (msgspec.json.encode(event), outcome)]
        for key, outcome in watches:
            rivals = self._watched[key]
            if rivals:
                rivals[0].contested = outcome.contested = True
            rivals.append(outcome)
        try:
            yield outcomes
        finally:
            for key, outcome in watches:
                self._watched[key].remove(outcome)
                if not self._watched[key]:
                    del self._watched[key]

    async def reach(self, topic: str, ends: dict[int, int]) -> bool:
        """Waits until it has read up to `ends`. False if those lie in partitions added since it opened."""
        read = self.positions[topic]
        if any(end and partition not in read for partition, end in ends.items()):
            return False
        while any(read.get(partition, 0) < end for partition, end in ends.items()):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        return True

    async def follow(self, reader: Reader, topic: str) -> None:
        take: Callable[[bytes], None] = self._take_change if topic == CHANGES else self._take_reject
        async with aclosing(reader.read(topic, self.positions[topic], None)) as runs:
            async for records in runs:
                for record in records if self._watched else ():
                    with suppress(msgspec.DecodeError):  # not the rater's
                        take(record.value or b"")
                self.positions[topic][records[-1].partition] = records[-1].offset + 1

    def _take_change(self, value: bytes) -> None:
        for outcome in self._watched.get(msgspec.structs.astuple(_HEADING.decode(value)), ()):
            outcome.add(_CHANGE.decode(value))

    def _take_reject(self, value: bytes) -> None:
        reject = _REJECT.decode(value)
        for key in self._sent_as(reject):
            for outcome in self._watched.get(key, ()):
                outcome.reason = reject.reason
                outcome.seen.set()

    def _sent_as(self, reject: Reject) -> list[object]:
        if not reject.truncated:
            return [reject.original]
        return [key for key in self._watched if isinstance(key, bytes) and key.startswith(reject.original)]


@asynccontextmanager
async def open_follower(config: Config) -> AsyncIterator[Follower]:
    """It reads from the topics' present ends. If a read fails, the block is cancelled."""
    follower = Follower()
    async with AsyncExitStack() as stack:
        readers = {
            topic: await stack.enter_async_context(open_reader(config)) for topic in (CHANGES, REJECTS)
        }
        for topic, reader in readers.items():
            follower.positions[topic] = await reader.ends(topic)
        async with asyncio.TaskGroup() as tasks:
            for topic, reader in readers.items():
                tasks.create_task(follower.follow(reader, topic))
            yield follower
