"""One ladder's work, in log order: rate a batch, commit it, publish it."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

import numpy as np

from ladderline.pipeline.broker.homes import Home, Vacancy
from ladderline.pipeline.client.archiving import archive_of, with_archive
from ladderline.pipeline.client.entries import Refusal
from ladderline.pipeline.client.rebuilding import read_again
from ladderline.pipeline.client.remains import clear_remains
from ladderline.pipeline.ladder.commands.apply import Handler, is_repeat
from ladderline.pipeline.ladder.commands.corrections import rerate
from ladderline.pipeline.ladder.commands.strikes import Preparation, Strike
from ladderline.pipeline.ladder.log import Entry, Outcome, apply_batch, next_batch
from ladderline.pipeline.ladder.standings.rows import frame_of
from ladderline.pipeline.ladder.state.documents import ENGINE
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.tables import take
from ladderline.pipeline.store.outbox import Outgoing, outbox_entries
from ladderline.pipeline.store.reader import Summary
from ladderline.pipeline.store.slices import PLAYERS_A_CALL
from ladderline.pipeline.store.writer import PARTS_A_CALL, LadderWriter
from ladderline.schemas.errors import InputError, ServiceError
from ladderline.schemas.events import Command, Rebuild, Rerate, Seal, Settle, Solve
from ladderline.workers import metrics
from ladderline.workers.rater import outputs
from ladderline.workers.rater.reading import Behind, Reading
from ladderline.workers.rater.repairs import Doubt, listed_in


class HeldOver(NamedTuple):
    """A ladder that stays in memory through a rebalance, in case its partition does not move."""

    ladder: Ladder
    writer: LadderWriter
    used_at: float


class Lane:
    """Lanes run side by side, so that a long command on one ladder holds up no other.

    Stopping at any `await` loses nothing: state, offset and outbox are committed at once, and the outbox is
    cleared only after it is published.
    """

    def __init__(self, reading: Reading, home: Home, kept: HeldOver | None = None) -> None:
        self._reading, self._home = reading, home
        self._broker, self._store = reading.broker, reading.store
        self._writer = LadderWriter(self._store, home.ladder)
        self._ladder: Ladder | None = None
        self._kept = kept
        self._in_use = asyncio.Lock()
        self._preparation: Preparation | None = None
        self._settle_end = 0  # the offset after the last `settle` that it sent
        self._has_remains = True  # whether solvers and simulators may have left something of it
        self.queue: deque[Entry] = deque()
        self.used_at = kept.used_at if kept else time.monotonic()
        self.progress_at = 0.0

    @property
    def owes_ratings(self) -> bool:
        """Whether players' rows wait for it to catch up with the log."""
        return self._ladder is not None and self._writer.published < self._ladder.progress.offset

    @property
    def is_deleted(self) -> bool:
        return self._ladder is not None and self._ladder.is_deleted

    @property
    def is_quick(self) -> bool:
        """Whether its next step takes a time that does not grow with the ladder."""
        if self._ladder is None or not self.queue:
            return False
        return not isinstance(self.queue[0].event, Command | Settle | Seal) and not self.owes_ratings

    @property
    def is_in_use(self) -> bool:
        return self._in_use.locked()

    @property
    def has_postponed(self) -> bool:
        return self._ladder is not None and bool(self._ladder.notes.postponed)

    @property
    def needs_tending(self) -> bool:
        """Whether it has postponed commands, and can work toward settling them now."""
        if (ladder := self._ladder) is None or not ladder.notes.postponed:
            return False
        # Their settlement may be further on in the log, and those that come next can share it.
        if not self._has_caught_up(ladder) or (self.queue and isinstance(self.queue[0].event, Strike)):
            return False
        return self._reading.stored[ladder.name] >= self._settle_end

    def keep(self) -> HeldOver | None:
        """The ladder to hold over once this lane has stopped. None if stopping cut a step short."""
        if self._ladder is None or self.is_in_use:
            return self._kept
        return HeldOver(self._ladder, self._writer, self.used_at)

    def progressed(self) -> None:
        self.progress_at = time.monotonic()

    @asynccontextmanager
    async def _using(self) -> AsyncIterator[None]:
        """A use that is cut short never gives the ladder back, since it may be ahead of Redis."""
        await self._in_use.acquire()
        yield
        self._in_use.release()

    async def tend(self) -> None:
        """Between batches, takes a step of a replay, and settles the postponed commands once it is done."""
        async with self._using():
            if (ladder := self._ladder) is None or not self.needs_tending:
                return
            if not (self._preparation and self._preparation.is_current(ladder)):
                self._preparation = await asyncio.to_thread(Preparation, ladder)
            if not (preparation := self._preparation).is_done:
                await asyncio.to_thread(preparation.step, ladder)
        if preparation.is_done:
            record = Settle(ladder=ladder.name, through=preparation.through)
            self._settle_end = (await self._broker.append(ladder.name, [record])).end

    async def copy(self) -> tuple[Ladder, Summary] | None:
        """Copies the ladder between two batches, and gives its summary in Redis too.

        Gives None while the ladder has commands to settle, or rows to publish.
        """
        async with self._using():
            self.used_at = time.monotonic()
            ladder = self._ladder = self._ladder or await self._load()
            if (summary := self._writer.summary) is None or self.owes_ratings or self.has_postponed:
                return None
            return await asyncio.to_thread(ladder.copy), summary

    async def step(self) -> list[Entry]:
        """Loads, or deals with one batch or with what is owed. Returns the entries that it has finished."""
        async with self._using():
            return await self._step()

    async def _step(self) -> list[Entry]:
        self.used_at, finished = time.monotonic(), []
        if (ladder := self._ladder) is None:
            self._ladder = await self._load()
            return []
        while self.queue and self.queue[0].offset < ladder.progress.offset:
            finished.append(self.queue.popleft())
        if self.queue:
            finished += await self._rate(ladder)
        elif self.owes_ratings and self._reading.is_current:
            await self._publish(ladder, [], None)
        return finished

    def _has_caught_up(self, ladder: Ladder) -> bool:
        return self._reading.has_caught_up(ladder.progress.offset, more=bool(self.queue))

    async def _load(self) -> Ladder:
        home, stored = self._home, self._reading.stored
        if home.engine > ENGINE:
            raise ServiceError(f"ladder {home.ladder!r} was begun by a newer Ladderline; upgrade this one")
        kept, self._kept = self._kept, None
        if kept and await kept.writer.still_holds():
            ladder, self._writer = kept.ladder, kept.writer
        else:
            del kept  # or two copies would be in memory
            ladder = await self._writer.take_over() or Ladder.new(home.ladder, home.settings)
        if ladder.progress.offset < stored.get(home.ladder, 0):
            raise Behind(home.ladder, ladder.progress.offset, stored[home.ladder])
        snapshot = self._reading.snapshot_of(home.ladder)
        if snapshot and ladder.progress.offset < max(snapshot.offset, 1):
            ladder = await asyncio.to_thread(archive_of(self._broker.config, home.ladder).load, snapshot)
            ladder.rewritten, self._writer.is_refilling, self._writer.published = True, True, 0
            await self._writer.commit(ladder, [])
        stored[home.ladder] = ladder.progress.offset
        if ladder.progress.offset and (outbox := [entry async for entry in self._writer.outbox()]):
            await self._publish(ladder, outbox, None)
        return ladder

    async def _rate(self, ladder: Ladder) -> list[Entry]:
        batch = next_batch(
            self.queue, self._reading.run_length(self.queue, self._broker.config.rater.batch_size)
        )
        while (
            len(batch) < PARTS_A_CALL
            and self.queue
            and Solve is type(batch[0].event) is type(self.queue[0].event)
        ):
            batch.append(self.queue.popleft())
        had_every_rating = not self.owes_ratings
        is_first = not ladder.progress.offset and ladder.name not in self._reading.begun
        ladder.progress.epoch = max(ladder.progress.epoch, self._reading.least_epoch(batch[-1].offset))
        outcome, outbox = await self._apply(ladder, batch)
        if outcome.refusals:  # These go before the commit, after which the records would be skipped.
            await self._reading.reject(
                [Refusal(ladder.name, entry.offset, entry.raw, reason) for entry, reason in outcome.refusals]
            )
        is_repeated = self._reading.has_published(ladder.progress.offset)
        self._writer.is_refilling |= (is_first or is_repeated) and not self._has_caught_up(ladder)
        with metrics.COMMIT_SECONDS.time():
            changed = await self._writer.commit(ladder, outbox, moved=type(batch[0].event) is not Solve)
        self._reading.stored[ladder.name] = ladder.progress.offset
        await self._publish(ladder, outbox, changed if had_every_rating else None)
        if not is_repeated:
            metrics.count_batch(ladder, batch, outcome)
        return batch

    async def _apply(self, ladder: Ladder, batch: list[Entry]) -> tuple[Outcome, list[Outgoing]]:
        event = batch[0].event
        handler = await self._rebuilt(ladder, event, batch[0].offset) if isinstance(event, Rebuild) else None
        if isinstance(event, Rerate):
            handler = with_archive(rerate, self._broker.config, self.progressed)

        def apply() -> tuple[Outcome, list[Outgoing]]:
            outcome = apply_batch(ladder, batch, handler, self._preparation)
            return outcome, outbox_entries(outputs.encode_each(outcome.changes), outcome.erased)

        if not isinstance(event, Command | Settle | Seal):
            return apply()
        # It may replay the whole history, and kernels let go of the interpreter.
        applied = await asyncio.to_thread(apply)
        if self._preparation and not self._preparation.is_current(ladder):
            self._preparation = None
        return applied

    async def _rebuilt(self, ladder: Ladder, command: Rebuild, offset: int) -> Handler | None:
        try:
            if is_repeat(ladder, command):
                return None
        except InputError:
            return None  # applying it gives the refusal
        return (await read_again(self._broker, ladder, offset, lambda _: self.progressed())).handler

    async def _publish(self, ladder: Ladder, outbox: list[Outgoing], changed: Sequence[int] | None) -> None:
        """`changed` are the players whose rows are owed, if they are known."""
        offset = ladder.progress.offset
        sent: dict[str, bool] = {}
        if self._reading.has_published(offset):
            outbox = []
        # While the log is being read again, rows are older than those already on `ratings`.
        if not (caught_up := self._has_caught_up(ladder)):
            changed = []
        elif changed is None:
            changed = np.flatnonzero(ladder.state.players.rows["changed_at"] > self._writer.published).data

        depth = sum(len(entry.changes) for entry in outbox)
        metrics.OUTBOX_DEPTH.inc(depth)
        try:
            for changes, ratings in outputs.parcels(outbox, _rows(ladder, changed)):
                sent.update(listed_in(ratings))
                await outputs.send_outputs(self._broker.sender, self._home, changes, ratings)
                self.progressed()
            if outbox or caught_up:
                await self._follow_deletion(ladder)
            await self._writer.clear_outbox(ratings_to=offset if caught_up else None)
        except BaseException:
            # Only clearing the outbox proves that no other rater had sent newer rows before these landed.
            if sent:
                self._reading.repairs.doubts.append(Doubt(self._home, offset, sent))
            raise
        finally:
            metrics.OUTBOX_DEPTH.dec(depth)

    async def _follow_deletion(self, ladder: Ladder) -> None:
        """Frees what a deleted ladder held outside its own keys, or takes its place in the limit again."""
        homes, deleted = self._broker.homes, ladder.is_deleted
        if deleted and self._has_remains:
            await self._store.unregister([ladder.name])
            await clear_remains(self._store, self._broker, ladder.name)
        self._has_remains = not deleted
        if deleted != (ladder.name in homes.vacant) and self._has_caught_up(ladder):
            await homes.claim([Vacancy(ladder.name, ladder.progress.offset, deleted)])


def _rows(ladder: Ladder, players: Sequence[int]) -> Iterator[outputs.Ratings]:
    ids, names = ladder.roster.ids, ladder.roster.names
    for at in range(0, len(players), PLAYERS_A_CALL):
        numbers = players[at : at + PLAYERS_A_CALL]
        rows, named = (
            take(ladder.state.players.rows, numbers),
            ([each[n] for n in numbers] for each in (ids, names)),
        )
        yield outputs.ratings_of(ladder.name, frame_of(ladder), ladder.progress, rows, *named)
