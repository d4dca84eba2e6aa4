"""Seals one partition's ladders beside their rating. It can be cut short anywhere, and then starts again.

Matches go to a file, which is read back. A `seal` record then drops them. A snapshot follows, and only once
`homes` names it is anything removed: earlier snapshots, and the log that it stands for.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ladderline.pipeline.archive.archive import LadderArchive
from ladderline.pipeline.archive.schedule import Schedule
from ladderline.pipeline.ladder.sealing.seal import earliest_cut, sealable
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.store.reader import StoredLadder, Summary
from ladderline.pipeline.store.sealing import PUBLISHING, SEALING, SealingBacklog, flagged, is_flagged
from ladderline.schemas.errors import ArchiveError
from ladderline.workers import metrics
from ladderline.workers.rater.reading import Reading
from ladderline.workers.rater.trimming import Trimmer

# A ladder as it is stored and published; or None while it has commands to settle, or rows to publish.
CopyOf = Callable[[str], Awaitable[tuple[Ladder, Summary] | None]]

MOST_MATCHES = 5_000_000  # in one seal, since the ladder waits while it replays them
_POLL_SECONDS = 0.05
_REST_TO_WORK = 10  # so a stream of erasures, or a failing archive, takes a tenth of a rater's time at most
_LONGEST_REST = 600

_log = logging.getLogger(__name__)


class _Look(NamedTuple):
    """The archiver's last look at a ladder that it could do no more for.

    The ladder is looked at again once its offset has moved, or `good_until` has passed.
    """

    offset: int
    good_until: float  # on the monotonic clock
    held_up_by: int  # the time of the ladder's oldest match, if a seal was due and could take none


class Archiver:
    """Seals, takes snapshots and trims for one partition. `is_open` turns false once the rater must stop."""

    def __init__(
        self, reading: Reading, partition: int, copy_of: CopyOf, is_open: Callable[[], bool]
    ) -> None:
        self._reading, self._copy_of, self._is_open = reading, copy_of, is_open
        self._broker, self._config = reading.broker, reading.broker.config.archive
        self._backlog, self._trimmer = SealingBacklog(reading.store), Trimmer(reading, partition)
        self._looks: dict[str, _Look] = {}
        self._rests: dict[str, tuple[float, int]] = {}  # until when, and from which offset a command ends it
        self._failing: set[str] = set()

    async def make_round(self) -> None:
        """Looks at each ladder that has changed, and at idle ones now and then."""
        names = [
            name
            for name, offset in self._reading.stored.items()
            if not (look := self._looks.get(name))
            or look.offset != offset
            or look.good_until < time.monotonic()
        ]
        for head in (await self._reading.store.heads(names)).values():
            if head and not head.is_refilling and self._is_open() and self._needs_visit(head):
                is_asked_for = self._schedule(head, head.summary).is_asked_for
                # This spares copying a ladder, each round, that cannot be sealed yet.
                if is_asked_for or not await is_flagged(self._reading.store, head.name, PUBLISHING):
                    await self._visit(head)
        if not self._failing:
            await self._trimmer.advance(self._is_open)

    def _schedule(self, of: StoredLadder | Ladder, summary: Summary) -> Schedule:
        snapshot = self._broker.homes.snapshots.get(of.name)
        return Schedule(summary, of.notes, snapshot, self._config.keep_days, time.time())

    def _needs_visit(self, head: StoredLadder) -> bool:
        name, due, look = head.name, self._schedule(head, head.summary), self._looks.get(head.name)
        rest_until, rest_from = self._rests.get(name, (0, 0))
        if time.monotonic() < rest_until and not (
            due.is_asked_for and head.notes.seal_before[0] >= rest_from
        ):
            return False
        is_held_up = look and look.held_up_by == head.summary.oldest and time.monotonic() < look.good_until
        if due.needs_snapshot or (due.cut != NEVER and not is_held_up) or name in self._failing:
            return True
        if look is None and due.snapshot:  # an earlier rater may have stopped before it had tidied
            return True
        if look and is_held_up:
            self._looks[name] = look._replace(offset=head.progress.offset)
        else:
            self._note_look(name, head.progress.offset, NEVER)
        return False

    def _note_look(self, name: str, offset: int, held_up_by: int) -> None:
        seconds = min(self._config.keep_days * 86_400 / 16, 3_600)
        self._looks[name] = _Look(offset, time.monotonic() + seconds, held_up_by)

    async def _visit(self, head: StoredLadder) -> None:
        name, offset, was_due = head.name, head.progress.offset, self._schedule(head, head.summary)
        started, rest_to_work = time.monotonic(), _REST_TO_WORK
        await self._backlog.begin(name)
        try:
            async with flagged(self._reading.store, name, SEALING):
                is_done = await self._catch_up(name, LadderArchive(self._config, name))
        except ArchiveError as error:
            metrics.ARCHIVE_FAILURES.inc()
            _log.warning("ladder %r is not archived: %s", name, error)
            self._failing.add(name)
            self._looks.pop(name, None)
            await self._backlog.fail(name, str(error), offset)
        else:
            if is_done:
                await self._finish(name, was_asked_for=was_due.is_asked_for)
            if was_due.cut != NEVER:  # seals are far apart as it is
                rest_to_work = 0 if is_done else 1
        rest = min(rest_to_work * (time.monotonic() - started), _LONGEST_REST)
        self._rests[name] = time.monotonic() + rest, offset

    async def _finish(self, name: str, *, was_asked_for: bool) -> None:
        self._failing.discard(name)
        if was_asked_for and not self._failing:
            await self._trimmer.advance(self._is_open)  # whoever asked waits for this too
        await self._backlog.finish(name)

    async def _catch_up(self, name: str, archive: LadderArchive) -> bool:
        """Does every seal and snapshot that is due for the ladder, and then removes leftover files.

        Returns False if it had to stop early, and the rest is for a later round.
        """
        await asyncio.to_thread(archive.claim_for, self._broker.homes.first_claim or "")
        while self._is_open() and (head := await self._reading.store.head(name)):
            due = self._schedule(head, head.summary)
            if due.cut != NEVER or due.needs_snapshot:
                if (is_sealing := await self._seal_or_snapshot(name, archive)) is None:
                    return False
                if is_sealing:
                    continue
            if newest := self._broker.homes.snapshots.get(name):
                await asyncio.to_thread(archive.tidy, head.notes, head.progress.epoch, newest)
            self._note_look(name, head.progress.offset, NEVER if due.cut == NEVER else head.summary.oldest)
            return True
        return False

    async def _seal_or_snapshot(self, name: str, archive: LadderArchive) -> bool | None:
        """Makes one seal and returns True; or, with nothing to seal, writes any snapshot that is due.

        Returns None if the ladder is busy or a command overtook the seal, so it must be tried again later.
        """
        if (copied := await self._copy_of(name)) is None:
            return None
        ladder, due = copied[0], self._schedule(*copied)
        if len(rows := (await asyncio.to_thread(sealable, ladder, due.cut))[:MOST_MATCHES]):
            # A `publish` may have begun since the round looked, and the copy may hold some of its matches.
            if not due.is_asked_for and await is_flagged(self._reading.store, name, PUBLISHING):
                return None
            cut = max(due.asked_cut, earliest_cut(ladder, rows))
            seal = await asyncio.to_thread(archive.write_oldest, ladder, rows, cut)
            del ladder, copied, due  # applying the seal takes memory too
            end = (await self._broker.append(name, [seal])).end
            while (head := await self._reading.store.head(name)) and head.progress.offset < end:
                if not self._is_open():
                    return None
                await asyncio.sleep(_POLL_SECONDS)
            if not head or head.notes.sealed_matches == seal.first:
                return None  # a command overtook it
            _log.info("ladder %r has sealed %d matches", name, seal.matches)
        elif due.needs_snapshot:
            snapshot = await asyncio.to_thread(archive.write_snapshot, ladder)
            await self._broker.homes.claim([snapshot], replacing=due.snapshot)
        return len(rows) > 0
