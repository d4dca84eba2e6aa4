"""Sends to the live ladders, waits for the rater, and reads back what it did."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import TypeVar

import msgspec

from ladderline.pipeline.broker import signatures
from ladderline.pipeline.broker.broker import Broker, Receipt, open_reader
from ladderline.pipeline.broker.reading import Reader
from ladderline.pipeline.broker.topics import CHANGES, MATCHES, REJECTS
from ladderline.pipeline.client.archiving import check_archive_for, wait_until_archived
from ladderline.pipeline.client.copies import existing_copy, load_copy
from ladderline.pipeline.client.delivery import PATIENCE_SECONDS, NotRatedYet, wait_until_rated
from ladderline.pipeline.client.ladders import Submitted
from ladderline.pipeline.client.progress import Showing, unshown
from ladderline.pipeline.client.rebuilding import read_again
from ladderline.pipeline.client.submission import Heading, heading_of, refused
from ladderline.pipeline.files.grid import quoted
from ladderline.pipeline.ladder.commands.apply import Handler, apply_command
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.store.sealing import PUBLISHING, flagged
from ladderline.pipeline.store.store import Store
from ladderline.schemas.errors import Error, InputError, ServiceError
from ladderline.schemas.events import Archive, Command, Event, Match, Rebuild
from ladderline.schemas.messages import RatingChange, Reject

T = TypeVar("T")

_EVENTS_A_SEND = 5_000
# How long a rater may stand still before a command goes ahead with what Redis holds.
_CATCH_UP_SECONDS = {True: 10.0, False: 2.0}


@dataclass(frozen=True)
class Client:
    """The `Ladders` that are in Kafka and Redis."""

    store: Store
    broker: Broker
    progress: Showing = unshown
    patience: float = PATIENCE_SECONDS  # how long a wait goes on while no rater moves

    def reader(self) -> AbstractAsyncContextManager[Reader]:
        """A reader of Kafka that no other call is using."""
        return open_reader(self.broker.config)

    async def send(self, ladder: str, events: Iterable[Event | Command], total: int) -> Receipt:
        """Any number of events, in order. Returns once Kafka has them."""
        receipt, unsent = Receipt(ladder, await self.broker.partition_for(ladder), 0), iter(events)
        with self.progress("Publishing", total) as bar:
            while run := list(islice(unsent, _EVENTS_A_SEND)):
                for command in (event for event in run if isinstance(event, Command)):
                    await check_archive_for(command, self.store, self.broker.config)
                last = await self.broker.append(ladder, run, receipt.partition)  # type: ignore[arg-type]
                receipt = last._replace(has_commands=last.has_commands or receipt.has_commands)
                bar.advance(len(run))
        return receipt

    async def wait_for(self, receipt: Receipt, patience: float | None = None) -> None:
        with self.progress("Waiting for the rater", None) as bar:
            await wait_until_rated(
                self.store,
                self.broker,
                receipt,
                patience=patience or self.patience,
                on_progress=bar.count_down,
            )

    async def catch_up(self, ladder: str, *, patient: bool) -> bool:
        """Lets the rater finish what was sent before. False if none is keeping up."""
        partition = await self.broker.partition_for(ladder)
        if patient or ladder in self.broker.homes.known:
            receipt = Receipt(ladder, partition, (await self.broker.ends(MATCHES))[partition])
            return await self._is_reached(receipt, patient=patient)
        return True

    async def _is_reached(self, receipt: Receipt, *, patient: bool) -> bool:
        try:
            await self.wait_for(receipt, _CATCH_UP_SECONDS[patient])
        except NotRatedYet:
            return False
        return True

    async def check_can_command(self, ladder: str) -> None:
        await self.broker.partition_for(ladder)  # which reads the raters' keys too
        self._check_key()

    def _check_key(self) -> None:
        if self.broker.homes.signing and not self.broker.config.commands.key:
            raise InputError(
                "this installation takes only signed commands; set [commands] key to the raters' key"
            )
        signatures.check_key(self.broker.config.commands, self.broker.homes.signing)

    async def why_not_rerate(self, ladder: str) -> str | None:
        try:
            self._check_key()
        except Error:
            return "this config lacks the raters' [commands] key"
        # Rating again works floors out afresh, so a ladder that only looks empty, during a refill, is spared.
        if ladder in self.broker.homes.known and not await self.catch_up(ladder, patient=False):
            return "no rater is keeping up"
        return None

    async def names(self) -> list[str]:
        return await self.store.ladders()

    async def ladders_with(self, players: list[str]) -> dict[str, list[str]]:
        for _ in range(2):  # a match on another ladder's partition is sent on to its own
            for partition, end in (await self.broker.ends(MATCHES)).items():
                if not await self._is_reached(Receipt("", partition, end), patient=True):
                    raise ServiceError(
                        "no rater is keeping up, so a ladder could be missed, and nothing was sent; "
                        "see `ladderline status`"
                    )
        found = {}
        for ladder in await self.store.ladders(whole=True):
            rows = await self.store.read(ladder, lambda stored: stored.numbers(players)) or []
            if own := [player for player, row in zip(players, rows, strict=False) if row is not None]:
                found[ladder] = own
        return found

    async def submit(self, ladder: str, events: Sequence[Match | Command]) -> Submitted:
        """Raises NotRatedYet, once Kafka has the events, if `patience` runs out."""
        change_marks, reject_marks = await self.broker.ends(CHANGES), await self.broker.ends(REJECTS)
        await self.wait_for(receipt := await self.send(ladder, events, len(events)))
        headings = set(map(heading_of, events))
        changes = {
            (change.epoch, change.sequence): change
            for change in await self._since(change_marks, CHANGES, ladder, RatingChange)
            if Heading(change.ladder, change.match_id, change.command_id) in headings
        }
        rejects = refused(events, await self._since(reject_marks, REJECTS, ladder, Reject))
        if changes and any(isinstance(event, Archive) for event in events):
            with self.progress("Sealing", None):
                await wait_until_archived(self.store, self.broker, receipt, self.patience)
        return Submitted([changes[key] for key in sorted(changes)], {at: reason for at, _, reason in rejects})

    async def deliver(
        self, ladder: str, events: Callable[[], Iterable[Event]], total: int, *, wait: bool
    ) -> list[tuple[Event, str]] | None:
        marks = await self.broker.ends(REJECTS)
        async with flagged(self.store, ladder, PUBLISHING):  # its commands may reach any of its matches
            receipt = await self.send(ladder, events(), total)
            if not wait:
                return None
            await self.wait_for(receipt)
        rejects = refused(events(), await self._since(marks, REJECTS, ladder, Reject))
        return [(event, reason) for _, event, reason in rejects]

    async def _since(self, marks: dict[int, int], topic: str, ladder: str, kind: type[T]) -> list[T]:
        """The ladder's messages on a topic after `marks`, which are where its partitions once ended."""
        key, ends = ladder.encode(), await self.broker.ends(topic)
        if topic == CHANGES and (home := self.broker.homes.known.get(ladder)):
            ends = {home.output_partition(key): ends[home.output_partition(key)]}
        starts = {partition: marks.get(partition, 0) for partition in ends}
        if starts == ends:
            return []
        async with self.reader() as reader:
            runs, decode = reader.read(topic, starts, ends), msgspec.json.Decoder(kind).decode
            return [decode(record.value) async for records in runs for record in records if record.key == key]

    async def try_out(self, copy: Ladder, command: Command) -> list[RatingChange]:
        await check_archive_for(command, self.store, self.broker.config)
        handler = await self._rebuilt(copy) if isinstance(command, Rebuild) else None
        with self.progress("Trying it on a copy", None):
            return (await asyncio.to_thread(apply_command, copy, command, datetime.now(UTC), handler)).changes

    async def _rebuilt(self, copy: Ladder) -> Handler:
        end = copy.progress.offset
        with self.progress("Reading the log", end) as bar:
            rebuilt = await read_again(self.broker, copy, end, bar.update)
        if rebuilt.unverified:
            raise InputError(
                f"the command {quoted(min(rebuilt.unverified))} is signed with a key that this config lacks; "
                "give it the raters' [commands] key and old_keys"
            )
        return rebuilt.handler

    async def copy(self, ladder: str, tables: Collection[str] | None, *, may_be_new: bool) -> Ladder:
        """As `load_copy`. A ladder that does not exist is an empty one, or else an InputError."""
        with self.progress("Reading the ladder", None):
            await self.broker.partition_for(ladder)
            if not may_be_new:
                return await existing_copy(self.store, ladder, tables)
            # One that has no home has never been rated, so it is empty even if no rater has filled Redis.
            copy = await load_copy(self.store, ladder, tables) if ladder in self.broker.homes.known else None
        return copy or Ladder.new(ladder, self.broker.config.settings_for(ladder))
