"""Reads ladders in Redis, hands checked events to Kafka, and finds out what became of them."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar
from weakref import WeakValueDictionary

from ladderline.pipeline.broker.broker import Broker, Receipt, open_broker
from ladderline.pipeline.broker.clients import KAFKA_ERRORS, KafkaAway
from ladderline.pipeline.broker.topics import CHANGES, REJECTS
from ladderline.pipeline.client.archiving import check_archive_for
from ladderline.pipeline.client.client import Client
from ladderline.pipeline.client.delivery import wait_until_rated
from ladderline.pipeline.client.operating import dry_run
from ladderline.pipeline.client.tickets import TicketDesk
from ladderline.pipeline.matchmaking.pairing import read_policy
from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.store.store import Store
from ladderline.pipeline.views.source import Source
from ladderline.pipeline.views.stored import view_ladder
from ladderline.schemas.api import CommandReceipt
from ladderline.schemas.config import Config
from ladderline.schemas.errors import ArchiveError, InputError, ServiceError
from ladderline.schemas.events import OperatorCommand
from ladderline.schemas.operating import Report
from ladderline.schemas.policy import Policy
from ladderline.workers.api.connection import SharedConnection
from ladderline.workers.api.follower import Follower, Outcome, open_follower
from ladderline.workers.api.gateway import Events, Gateway
from ladderline.workers.api.pooling import pooled

SEND_SECONDS = 10
WAIT_SECONDS = 30
WAITING_EVENTS = 20_000  # each is held in memory until its request is answered
_USUAL_SECONDS = 0.25  # most outcomes have come by then, with no polling of Redis
_IDLE_SECONDS = 60

T = TypeVar("T")


@dataclass
class _Waiters:
    """The requests that wait on one ladder's records in one partition. They ask the servers one at a time."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    queued: int = 0  # the end of the latest records of any of these requests
    settled: int = 0  # the follower has read all that comes of the records before this offset


class LiveGateway(Gateway):
    """Nothing connects until the first write, so reads never depend on Kafka."""

    def __init__(self, config: Config, store: Store) -> None:
        super().__init__(config)
        self._store = store
        self._broker = SharedConnection(lambda: open_broker(config))
        self._tickets = TicketDesk(config, store, self._connected)
        self._follower = SharedConnection(lambda: open_follower(config))
        self._waits: set[asyncio.Timeout] = set()
        self._waiting_events, self._wait_seconds = 0, WAIT_SECONDS
        self._trying = asyncio.Lock()
        self._lines: WeakValueDictionary[tuple[Follower, Receipt], _Waiters] = WeakValueDictionary()
        self._idle_timer: asyncio.TimerHandle | None = None

    @property
    def tickets(self) -> TicketDesk:
        return self._tickets

    def stop_waiting(self) -> None:
        """Has every waiting request answer now with what is known, so that a shutdown fails none."""
        self._wait_seconds = 0
        self._tickets.stop_waiting()
        for wait in self._waits:
            if not wait.expired():
                wait.reschedule(0)

    async def close(self) -> None:
        await asyncio.gather(self._broker.close(), self._follower.close())

    async def ladders(self) -> list[str]:
        return await self._store.ladders(whole=True)

    @cached_property
    def _reading(self) -> Store:
        return pooled(self._store)

    async def view(self, ladder: str, view: Callable[[Source], Awaitable[T]]) -> T:
        return await view_ladder(self._reading, ladder, view)

    async def policy(self, ladder: str) -> Policy | None:
        """Raises NotReady as a view does: a policy is missing, or out of date, until its ladder is whole."""
        await self._reading.read(ladder, lambda _: asyncio.sleep(0))
        encoded = await self._store.policy(ladder)
        return read_policy(encoded) if encoded else None

    async def _dry_run(self, command: OperatorCommand) -> Report:
        """Each dry run holds a whole ladder in memory, so they take turns."""
        try:
            async with self._trying:
                return await dry_run(Client(self._store, await self._broker.get()), command)
        except KAFKA_ERRORS as error:
            raise KafkaAway(str(error)) from error

    async def submit_command(self, command: OperatorCommand, *, wait: bool) -> CommandReceipt:
        try:
            await check_archive_for(command, self._store, self.config)
        except (InputError, ArchiveError) as refusal:
            return CommandReceipt(command.ladder, command.command_id, "rejected", reason=str(refusal))
        return await super().submit_command(command, wait=wait)

    async def _submit(self, events: Events, wait: bool) -> tuple[list[Outcome], bool]:
        broker = await self._broker.get()
        if not wait or self._waiting_events + len(events) > WAITING_EVENTS:
            await self._send(broker, events)
            return [Outcome() for _ in events], False
        self._waiting_events += len(events)
        try:
            return await self._send_and_wait(broker, events)
        finally:
            self._waiting_events -= len(events)

    async def _send_and_wait(self, broker: Broker, events: Events) -> tuple[list[Outcome], bool]:
        follower, finished = await self._follower.get(), False
        try:
            with follower.watching(events) as outcomes:
                receipts = await self._send(broker, events)
                # Kafka has the events, so no failure from here on is the request's.
                with suppress(TimeoutError, ServiceError, *KAFKA_ERRORS, *REDIS_ERRORS):
                    async with asyncio.timeout(self._wait_seconds) as waiting:
                        self._waits.add(waiting)
                        try:
                            finished = await self._settle(broker, follower, receipts, outcomes)
                        finally:
                            self._waits.remove(waiting)
            return outcomes, finished
        finally:
            self._close_when_idle(follower)

    async def _send(self, broker: Broker, events: Events) -> list[Receipt]:
        by_ladder = defaultdict(list)
        for event in events:
            by_ladder[event.ladder].append(event)
        async with self._confirmed(broker):
            return [await broker.append(ladder, own) for ladder, own in by_ladder.items()]

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Broker]:
        broker = await self._broker.get()
        async with self._confirmed(broker):
            yield broker

    @asynccontextmanager
    async def _confirmed(self, broker: Broker) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(SEND_SECONDS):
                yield
        except (TimeoutError, *KAFKA_ERRORS) as error:
            # A producer retries for ever, so one that is kept would hold every refused request in memory.
            self._broker.drop(broker)
            raise KafkaAway(f"Kafka did not confirm a write: {str(error) or 'no answer'}") from error

    async def _settle(
        self, broker: Broker, follower: Follower, receipts: list[Receipt], outcomes: list[Outcome]
    ) -> bool:
        """A message with an event's id settles nothing by itself.

        A command may have more, and a match's may be that of another result, sent from elsewhere just before.
        """
        # A command can wait for a long replay, which must not hold up the answers about matches.
        lines = [self._lines.setdefault((follower, one._replace(end=0)), _Waiters()) for one in receipts]
        with suppress(TimeoutError):
            async with asyncio.timeout(_USUAL_SECONDS):
                for outcome in outcomes:
                    await outcome.seen.wait()
        for line, receipt in zip(lines, receipts, strict=True):
            line.queued = max(line.queued, receipt.end)
        for line, receipt in zip(lines, receipts, strict=True):
            async with line.turn:
                if line.settled < receipt.end:
                    # One check serves the requests behind this one too.
                    furthest = receipt._replace(end=line.queued)
                    if not await self._read_past(broker, follower, furthest):
                        return False
                    line.settled = furthest.end
        return True

    async def _read_past(self, broker: Broker, follower: Follower, receipt: Receipt) -> bool:
        await wait_until_rated(self._store, broker, receipt)
        for topic in (CHANGES, REJECTS):
            if not await follower.reach(topic, await broker.ends(topic)):
                self._follower.drop(follower)
                return False
        return True

    def _close_when_idle(self, follower: Follower) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = asyncio.get_running_loop().call_later(
            _IDLE_SECONDS, lambda: self._follower.drop(follower) if follower.idle else None
        )
