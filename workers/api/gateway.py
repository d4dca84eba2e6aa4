"""The API's way to its ladders, live or in a file, and the receipts for what it sends them."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from ladderline.pipeline.client.tickets import TicketDesk
from ladderline.pipeline.entry.names import Bearers
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.store.connection import REDIS_ERRORS
from ladderline.pipeline.views.accounts import names_of, time_of
from ladderline.pipeline.views.results import ranks_of
from ladderline.pipeline.views.search import bearers_of
from ladderline.pipeline.views.source import MemorySource, NoSuchLadder, NotFound, Source
from ladderline.schemas.api import BATCH, CommandReceipt, MatchReceipt
from ladderline.schemas.config import Config
from ladderline.schemas.errors import ArchiveError, Error, InputError
from ladderline.schemas.events import Match, OperatorCommand
from ladderline.schemas.messages import PlayerChange
from ladderline.schemas.operating import Report
from ladderline.schemas.policy import Policy
from ladderline.workers.api.follower import Outcome

T = TypeVar("T")
Events = Sequence[Match | OperatorCommand]


class Gateway(ABC):
    def __init__(self, config: Config) -> None:
        self.config = config

    @property
    @abstractmethod
    def tickets(self) -> TicketDesk: ...

    @abstractmethod
    async def ladders(self) -> list[str]: ...

    @abstractmethod
    async def view(self, ladder: str, view: Callable[[Source], Awaitable[T]]) -> T:
        """Raises NoSuchLadder for one that has yet to start, and NotFound for one that cannot."""

    @abstractmethod
    async def policy(self, ladder: str) -> Policy | None: ...

    @abstractmethod
    def stop_waiting(self) -> None: ...

    @abstractmethod
    async def _dry_run(self, command: OperatorCommand) -> Report: ...

    @abstractmethod
    async def _submit(self, events: Events, wait: bool) -> tuple[list[Outcome], bool]:
        """Each event's outcome, and whether they are all known to have been dealt with."""

    async def view_or_empty(self, ladder: str, view: Callable[[Source], Awaitable[T]]) -> T:
        """For a matchmaker, which has to make the first match of a ladder that the config expects."""
        try:
            return await self.view(ladder, view)
        except NoSuchLadder as missing:
            queued = (queue.ladder or name for name, queue in self.config.queues.items())
            if ladder not in ("default", *self.config.ladders, *queued):
                raise NotFound(
                    f"{missing}. To match players before that, name it under [ladders] in the config"
                ) from None
        return await view(MemorySource(Ladder.new(ladder, self.config.settings_for(ladder))))

    async def bearers(self, ladder: str, texts: Sequence[str]) -> Bearers:
        try:
            return await self.view(ladder, lambda source: bearers_of(source, texts))
        except NotFound:
            return {}

    async def submit_matches(self, matches: list[Match], *, wait: bool) -> list[MatchReceipt]:
        outcomes, finished = await self._submit(matches, wait)
        receipts, rated = [], set()
        for match, outcome in zip(matches, outcomes, strict=True):
            receipt = MatchReceipt(match.ladder, match.match_id, "repeat" if finished else "queued")
            if outcome.reason:
                receipt.status, receipt.reason = "rejected", outcome.reason
            elif outcome.change and finished and (match.ladder, match.match_id) not in rated:
                receipt.status, receipt.change = "rated", outcome.change
                rated.add((match.ladder, match.match_id))
            receipts.append(receipt)
        for ladder in {ladder for ladder, _ in rated}:
            with suppress(Error, *REDIS_ERRORS):  # the matches are rated, whatever comes of this
                await self._add_ranks(ladder, receipts)
        return receipts

    async def _add_ranks(self, ladder: str, receipts: list[MatchReceipt]) -> None:
        rated = [(one, one.change.players) for one in receipts if one.change and one.ladder == ladder]
        ids = list({change.player for _, changes in rated for change in changes})
        ranks = await self.view(ladder, lambda source: ranks_of(source, ids))
        for receipt, changes in rated:
            receipt.ranks = [ranks[change.player] for change in changes]

    async def try_command(self, command: OperatorCommand) -> CommandReceipt:
        """Says who would move, and sends nothing."""
        receipt = CommandReceipt(command.ladder, command.command_id, "dry-run")
        try:
            report = await self._dry_run(command)
        except (InputError, ArchiveError) as refusal:
            receipt.status, receipt.reason = "rejected", str(refusal)
            return receipt
        receipt.status, receipt.moved = (
            "repeat" if report.status == "repeat" else "dry-run",
            len(report.moved),
        )
        receipt.players = [
            PlayerChange(one.player, one.before, one.after, None) for one in report.moved[:BATCH]
        ]
        ids = [change.player for change in receipt.players]
        with suppress(NotFound):  # a seed or a ban may start a ladder
            receipt.names = await self.view(command.ladder, lambda source: names_of(source, ids))
        return await self._with_cut(receipt)

    async def _with_cut(self, receipt: CommandReceipt) -> CommandReceipt:
        async def cut(source: Source) -> datetime | None:
            return time_of(source.notes.cut)

        if self.config.archive.url:
            with suppress(Error, *REDIS_ERRORS):  # the command has been sent all the same
                receipt.sealed_before = await self.view(receipt.ladder, cut)
        return receipt

    async def submit_command(self, command: OperatorCommand, *, wait: bool) -> CommandReceipt:
        (outcome,), finished = await self._submit([command], wait)
        receipt = CommandReceipt(command.ladder, command.command_id, "repeat" if finished else "queued")
        if outcome.reason:
            receipt.status, receipt.reason = "rejected", outcome.reason
        elif outcome.change and finished:
            receipt.status, receipt.moved, receipt.players = "applied", outcome.moved, outcome.change.players
        return await self._with_cut(receipt)
