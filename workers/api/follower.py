"""Reads the output topics once, on behalf of every request that waits for what its events did."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from ladderline.pipeline.broker.broker import open_reader
from ladderline.pipeline.broker.reading import Reader
from ladderline.pipeline.broker.topics import CHANGES, REJECTS
from ladderline.pipeline.client.submission import Heading, heading_of, refused_among
from ladderline.schemas.api import BATCH
from ladderline.schemas.config import Config
from ladderline.schemas.events import Match, OperatorCommand
from ladderline.schemas.messages import RatingChange, Reject

K = TypeVar("K")

_POLL_SECONDS = 0.01
_HEADING, _CHANGE, _REJECT = map(msgspec.json.Decoder, (Heading, RatingChange, Reject))


@dataclass(eq=False)
class Outcome:
    """What has been seen of one event. A command's messages are gathered into one `change`."""

    seen: asyncio.Event = field(default_factory=asyncio.Event)
    change: RatingChange | None = None
    moved: int = 0
    reason: str | None = None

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


@contextmanager
def _listed(watched: dict[K, set[Outcome]], keys: list[K], outcomes: list[Outcome]) -> Iterator[None]:
    for key, outcome in zip(keys, outcomes, strict=True):
        watched.setdefault(key, set()).add(outcome)
    try:
        yield
    finally:
        for key, outcome in zip(keys, outcomes, strict=True):
            watched[key].remove(outcome)
            if not watched[key]:
                del watched[key]


class Follower:
    def __init__(self) -> None:
        self.positions: dict[str, dict[int, int]] = {}  # by topic and partition
        self._by_heading: dict[Heading, set[Outcome]] = {}
        self._by_content: dict[bytes, set[Outcome]] = {}

    @property
    def idle(self) -> bool:
        return not self._by_heading

    @contextmanager
    def watching(self, events: Sequence[Match | OperatorCommand]) -> Iterator[list[Outcome]]:
        """Enter it before sending the events."""
        outcomes = [Outcome() for _ in events]
        with (
            _listed(self._by_heading, list(map(heading_of, events)), outcomes),
            _listed(self._by_content, list(map(msgspec.json.encode, events)), outcomes),
        ):
            yield outcomes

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
                for record in () if self.idle else records:
                    with suppress(msgspec.DecodeError):  # not the rater's
                        take(record.value or b"")
                self.positions[topic][records[-1].partition] = records[-1].offset + 1

    def _take_change(self, value: bytes) -> None:
        for outcome in self._by_heading.get(_HEADING.decode(value), ()):
            outcome.add(_CHANGE.decode(value))

    def _take_reject(self, value: bytes) -> None:
        reject = _REJECT.decode(value)
        for raw in refused_among(self._by_content, reject):
            for outcome in self._by_content[raw]:
                outcome.reason = reject.reason
                outcome.seen.set()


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
