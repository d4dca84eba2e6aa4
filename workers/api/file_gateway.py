"""Reads and writes a ladder file for the API, which then needs no other process."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import NoReturn, TypeVar

from ladderline.pipeline.client.held import HeldFile
from ladderline.pipeline.client.operating import dry_run
from ladderline.pipeline.client.submission import Heading, heading_of
from ladderline.pipeline.matchmaking.policy import policy_of
from ladderline.pipeline.views.board import version_of
from ladderline.pipeline.views.source import NotFound, Source, at_once
from ladderline.schemas.config import Config
from ladderline.schemas.events import OperatorCommand
from ladderline.schemas.operating import Report
from ladderline.schemas.policy import Policy
from ladderline.workers.api.follower import Outcome
from ladderline.workers.api.gateway import Events, Gateway

T = TypeVar("T")


class FileGateway(Gateway):
    """Requests take turns at the ladder. What may wait for the disk or compile does so in a thread."""

    def __init__(self, config: Config, held: HeldFile) -> None:
        super().__init__(config)
        self._held, self._turn = held, asyncio.Lock()
        self._interval, self._advising = config.simulator.interval_seconds, asyncio.Lock()
        self._policy: Policy | None = None
        self._advised = (-self._interval, "")  # when, and of which state of the ladder

    @property
    def tickets(self) -> NoReturn:
        raise NotFound("a ladder file has no queues; `/v1/lobbies` makes matches from tickets that you keep")

    def stop_waiting(self) -> None:
        """No request waits for another process."""

    def _check(self, ladder: str) -> None:
        if ladder != (own := self._held.ladder.name):
            raise NotFound(f"there is no ladder {ladder!r}; this file holds only {own!r}")

    def _caught_up(self, ladders: Iterable[str], work: Callable[[], T]) -> T:
        with self._held.reading():
            for ladder in ladders:
                self._check(ladder)
            return work()

    async def _in_turn(self, ladders: Iterable[str], work: Callable[[], T]) -> T:
        async with self._turn:
            return await asyncio.to_thread(self._caught_up, ladders, work)

    async def ladders(self) -> list[str]:
        return await self._in_turn([], lambda: [self._held.ladder.name])

    async def view(self, ladder: str, view: Callable[[Source], Awaitable[T]]) -> T:
        async with self._turn:
            return await view(await asyncio.to_thread(self._caught_up, [ladder], self._held.source))

    async def policy(self, ladder: str) -> Policy | None:
        """A policy is made when it is asked for, and no more often than a simulator would."""
        async with self._advising:
            version = await self.view(ladder, version_of)
            last = self._policy if self._policy and self._policy.ladder == ladder else None
            is_due = time.monotonic() - self._advised[0] >= self._interval and version != self._advised[1]
            if last is None or is_due:
                copy = await self._in_turn([ladder], lambda: self._held.ladder.copy())
                earlier = last.health if last else None
                has_matches = len(copy.state.matches) > 0
                self._policy = await asyncio.to_thread(policy_of, copy, earlier) if has_matches else None
                self._advised = time.monotonic(), version
            return self._policy

    async def _dry_run(self, command: OperatorCommand) -> Report:
        return await self._in_turn([command.ladder], lambda: at_once(dry_run(self._held, command)))

    async def _submit(self, events: Events, wait: bool) -> tuple[list[Outcome], bool]:
        """The events are on disk before this returns, so every request waits."""
        done = await self._in_turn({event.ladder for event in events}, lambda: self._held.apply(events))
        outcomes = [Outcome(reason=done.rejects.get(at)) for at in range(len(events))]
        first = {
            heading_of(event): outcome for event, outcome in zip(events[::-1], outcomes[::-1], strict=True)
        }
        for change in done.changes:
            if outcome := first.get(Heading(change.ladder, change.match_id, change.command_id)):
                outcome.add(change)
        return outcomes, True
