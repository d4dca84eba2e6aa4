"""One ladder's work, in log order: rate a batch, commit it, publish it."""

import asyncio
import time
from collections import deque
from typing import TYPE_CHECKING, NoReturn

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.broker.broker import open_reader
from ladderline.pipeline.broker.homes import Home
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.ladder.commands.apply import Handler, is_repeat
from ladderline.pipeline.ladder.documents import ENGINE
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.log import Entry, Outcome, apply_batch, next_batch
from ladderline.pipeline.ladder.rebuild import Rebuilding
from ladderline.pipeline.ladder.standings import frame_of
from ladderline.pipeline.rating.tables import take
from ladderline.pipeline.store.writer import PLAYERS_A_CALL, LadderWriter, Outgoing, outbox_entries
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Rebuild
from ladderline.workers import metrics
from ladderline.workers.rater import outputs
from ladderline.workers.rater.decoding import decode_records
from ladderline.workers.rater.outputs import Refusal
from ladderline.workers.rater.repairs import Doubt, listed_in

if TYPE_CHECKING:
    from ladderline.workers.rater.partition import Partition


class Behind(Exception):
    """Redis has lost some of what was committed to it."""


class Lane:
    """Lanes run side by side, so that a long command on one ladder holds up no other.

    Stopping at any `await` loses nothing: state, offset and outbox are committed at once, and the outbox is
    cleared only after it is published.
    """

    def __init__(self, partition: "Partition", home: Home) -> None:
        self._partition, self._home = partition, home
        self._config, self._store = partition.config, partition.store
        self._sender = partition.broker.sender
        self._writer = LadderWriter(self._store, home.ladder)
        self._ladder: Ladder | None = None
        self._ratings_to = 0  # `ratings` has every row that changed up to this offset
        self.queue: deque[Entry] = deque()
        self.used_at = time.monotonic()
        self.progress_at = 0.0

    @property
    def owes_ratings(self) -> bool:
        return self._ladder is not None and self._ratings_to < self._ladder.progress.offset

    def progressed(self) -> None:
        self.progress_at = time.monotonic()

    async def step(self) -> list[Entry]:
        """Deals with one batch, or with what is owed, and returns the entries that it has finished."""
        self.used_at = time.monotonic()
        if self._ladder is None:
            self._ladder = await self._load()
        ladder, skipped = self._ladder, []
        while self.queue and self.queue[0].offset < ladder.progress.offset:
            skipped.append(self.queue.popleft())
        if not self.queue:
            if self.owes_ratings and self._partition.is_current:
                await self._publish(ladder, [], None)
            return skipped

        batch = next_batch(self.queue, self._config.rater.batch_size)
        had_every_rating = not self.owes_ratings
        outcome, outbox = await self._apply(ladder, batch)
        # These go before the commit, after which the records would be skipped.
        refusals = [
            Refusal(ladder.name, entry.offset, entry.raw, reason) for entry, reason in outcome.refusals
        ]
        await self._partition.reject(refusals)
        with metrics.COMMIT_SECONDS.time():
            changed = await self._writer.commit(ladder, outbox)
        self._partition.stored[ladder.name] = ladder.progress.offset
        await self._publish(ladder, outbox, changed if had_every_rating else None)
        if not self._partition.has_published(ladder.progress.offset):
            metrics.count_batch(ladder, batch, outcome)
        return skipped + batch

    async def _load(self) -> Ladder:
        name, stored = self._home.ladder, self._partition.stored
        ladder = await self._writer.take_over()
        if ladder is None:
            ladder = Ladder.new(name, self._home.settings)
            ladder.progress.epoch += ENGINE - self._home.engine
        if ladder.progress.offset < stored.get(name, 0):
            raise Behind(
                f"ladder {name!r} is at offset {ladder.progress.offset}, and had reached {stored[name]}"
            )
        await self._partition.check_end(ladder.progress.offset)
        stored[name] = ladder.progress.offset
        self._ratings_to = (await self._store.offsets([name]))[name].published
        if outbox := [entry async for entry in self._writer.outbox()]:
            await self._publish(ladder, outbox, None)
        return ladder

    async def _apply(self, ladder: Ladder, batch: list[Entry]) -> tuple[Outcome, list[Outgoing]]:
        def apply(handler: Handler | None = None) -> tuple[Outcome, list[Outgoing]]:
            outcome = apply_batch(ladder, batch, handler)
            return outcome, outbox_entries(list(map(outputs.encode, outcome.changes)), outcome.erased)

        event = batch[0].event
        if not isinstance(event, Command):
            return apply()
        # A command may replay the whole history. The engine lets go of the interpreter while it does.
        handler = await self._rebuilt(ladder, event, batch[0].offset) if isinstance(event, Rebuild) else None
        return await asyncio.to_thread(apply, handler)

    async def _rebuilt(self, ladder: Ladder, command: Rebuild, offset: int) -> Handler | None:
        try:
            if is_repeat(ladder, command):
                return None
        except InputError:
            return None  # applying it gives the refusal
        home, signing = self._home, self._partition.broker.homes.signing
        rebuilding = Rebuilding(ladder, command, home.settings)

        def feed(records: list[object]) -> None:
            entries, _ = decode_records(records, self._config.commands, signing)
            rebuilding.feed([entry for entry in entries if entry.event.ladder == home.ladder])

        async with open_reader(self._config) as reader:
            if (await reader.starts(MATCHES))[home.partition]:
                return _refuse_rebuild
            async for records in reader.read(MATCHES, {home.partition: 0}, {home.partition: offset}):
                await asyncio.to_thread(feed, records)
                self.progressed()
        return rebuilding.take_over

    async def _publish(
        self, ladder: Ladder, outbox: list[Outgoing], changed: NDArray[np.int64] | None
    ) -> None:
        """`changed` are the players whose rows are owed, if that is known."""
        offset = ladder.progress.offset
        sent: dict[str, bool] = {}
        if self._partition.has_published(offset):
            outbox = []
        # While the log is being read again, rows are older than those already on `ratings`.
        with_ratings = self._partition.has_caught_up(offset, more=bool(self.queue))
        if not with_ratings:
            changed = np.zeros(0, np.int64)
        elif changed is None:
            changed = np.flatnonzero(ladder.state.players.rows["changed_at"] > self._ratings_to)

        async def send_changes() -> None:
            for entry in outbox:
                await outputs.send_changes(self._sender, self._home, entry.changes)

        async def send_ratings(players: NDArray[np.int64]) -> None:
            erased = [player for entry in outbox for player in entry.erased]
            sent.update(dict.fromkeys(erased, False))
            await outputs.send_ratings(self._sender, self._home, dict.fromkeys(erased))
            for at in range(0, len(players), PLAYERS_A_CALL):
                ratings = self._ratings(ladder, players[at : at + PLAYERS_A_CALL].tolist())
                sent.update(listed_in(ratings))
                await outputs.send_ratings(self._sender, self._home, ratings)
                self.progressed()

        depth = sum(len(entry.changes) for entry in outbox)
        metrics.OUTBOX_DEPTH.inc(depth)
        try:
            await asyncio.gather(send_changes(), send_ratings(changed))
            await self._writer.clear_outbox(ratings_to=offset if with_ratings else None)
        except BaseException:
            # Only clearing the outbox proves that no other rater had sent newer rows before these landed.
            if sent:
                self._partition.repairs.doubts.append(Doubt(self._home, offset, sent))
            raise
        finally:
            metrics.OUTBOX_DEPTH.dec(depth)
        if with_ratings:
            self._ratings_to = offset

    @staticmethod
    def _ratings(ladder: Ladder, numbers: list[int]) -> outputs.Ratings:
        ids, names = [ladder.roster.ids[n] for n in numbers], [ladder.roster.names[n] for n in numbers]
        players = take(ladder.state.players.rows, numbers)
        return outputs.ratings_of(ladder.name, frame_of(ladder), ladder.progress, players, ids, names)


def _refuse_rebuild(_ladder: Ladder, _command: Rebuild) -> NoReturn:
    raise InputError("ladder: Kafka no longer has the start of its log, so it cannot be rebuilt")
