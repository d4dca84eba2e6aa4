"""Reads a ladder in Redis, a little at a time, while its rater goes on writing."""

import asyncio
import struct
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from redis.asyncio import Redis

from ladderline.pipeline.ladder.standings.rows import Frame, standings_of
from ladderline.pipeline.ladder.state.documents import Notes, Progress
from ladderline.pipeline.ladder.state.ladder import TABLES, Ladder
from ladderline.pipeline.rating.rules import rules_of
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.store.keys import GenerationKeys, LadderKeys, Spans, rows_a_page, runs
from ladderline.pipeline.store.scripts import Scripts
from ladderline.schemas.messages import Standing

ROWS_A_CALL = 2_000  # with the next, keeps each call to a few milliseconds of Redis's time
_PAGES_A_CALL, _CALLS_AT_ONCE = 8, 2
_PAGES_A_WALK = 256  # a script must name each key that it may read

_NUMBER = struct.Struct("<i")  # of a row

_Run = tuple[int, int, int]  # a page, and its first row and end row


class _Named(msgspec.Struct, array_like=True, gc=False):
    id: str
    name: str


_NAMES = msgspec.json.Decoder(list[_Named])


@lru_cache(maxsize=256)
def _pages_back_from(pages: str, last: int) -> tuple[str, ...]:
    return tuple(f"{pages}{page}" for page in range(last, max(-1, last - _PAGES_A_WALK), -1))


class Superseded(Exception):
    """What was being read has gone, for a new generation or edition. `Store.read` then starts again."""


class Summary(msgspec.Struct):
    """What each commit leaves in a ladder's head."""

    generation: str
    progress: Progress
    lengths: dict[str, int]
    clock: int
    notes_version: str
    ranked_since: int = NEVER
    latest: int = NEVER
    format: int = 1
    edition: str = ""  # new with each correction of the history in place
    deleted: bool = False
    oldest: int = NEVER  # the time of the first match of the rating order


class StoredLadder:
    """The ladder as of one commit. History is as it was then; players' rows and names may be newer."""

    def __init__(
        self,
        redis: Redis,
        scripts: Scripts,
        name: str,
        keys: LadderKeys,
        summary: Summary,
        notes: Notes,
        is_refilling: bool,
    ):
        self.redis, self._scripts = redis, scripts
        self.name, self.summary, self.progress, self.notes = name, summary, summary.progress, notes
        self.keys = GenerationKeys(keys, summary.generation, summary.format)
        self.head = keys.head
        self.is_deleted, self.is_refilling = summary.deleted, is_refilling

    @cached_property
    def frame(self) -> Frame:
        summary, rules = self.summary, rules_of(self.notes.settings)
        return Frame(rules, self.notes, summary.clock, summary.ranked_since, summary.latest)

    def length(self, table: str) -> int:
        return self.summary.lengths.get(table, 0)

    async def rows(self, table: str, start: int = 0, stop: int | None = None) -> Rows:
        """The table's rows from `start` to `stop`, or to its end."""
        stop = self.length(table) if stop is None else stop
        return await self._fill(np.empty(stop - start, self.keys.layouts[table]), table, start)

    async def _fill(self, rows: Rows, table: str, start: int) -> Rows:
        """Threads copy some calls' pages while others arrive, since new memory is slow to write to."""

        def place(pieces: list[_Run], pages: list[bytes]) -> None:
            for (_, first, end), data in zip(pieces, pages, strict=True):
                piece = np.frombuffer(data, self.keys.layouts[table])
                rows[first - start : end - start].view(np.uint8)[:] = piece.view(np.uint8)
            self._checked(table, rows[pieces[0][1] - start : pieces[-1][2] - start])

        async def work_through(calls: Iterator[list[_Run]]) -> None:
            for call in calls:
                await asyncio.to_thread(place, call, await self._pages(table, call))

        if not len(rows):
            return rows
        pieces = runs(table, start, start + len(rows), self.keys.format)
        if len(pieces) > _PAGES_A_CALL:
            calls = (pieces[at : at + _PAGES_A_CALL] for at in range(0, len(pieces), _PAGES_A_CALL))
            try:
                await asyncio.gather(*(work_through(calls) for _ in range(_CALLS_AT_ONCE)))
            finally:
                calls.close()  # after one has failed, the others take no more
        else:
            place(pieces, await self._pages(table, pieces))
        return rows

    async def _pages(self, table: str, pieces: list[_Run]) -> list[bytes]:
        size, each = self.keys.layouts[table].itemsize, rows_a_page(table, self.keys.format)
        pipeline = self.redis.pipeline(transaction=False)
        for page, first, end in pieces:
            key, offset = f"{self.keys.pages_of(table)}{page}", first % each * size
            if end - first == each:
                pipeline.get(key)  # which takes Redis about half as long
            else:
                pipeline.getrange(key, offset, offset + (end - first) * size - 1)
        pipeline.hget(self.head, "edition")
        *pages, edition = await pipeline.execute()
        is_whole = [len(data or b"") for data in pages] == [(end - first) * size for _, first, end in pieces]
        if not is_whole or (edition or b"").decode() != self.summary.edition:
            raise Superseded
        return pages

    async def take(self, table: str, numbers: Sequence[int] | NDArray[np.integer]) -> Rows:
        """The numbered rows. Each ROWS_A_CALL of them are from one moment."""
        if not len(numbers):
            return np.zeros(0, TABLES[table])
        data, wanted, layout = bytearray(), np.asarray(numbers, np.int64), self.keys.layouts[table]
        for at in range(0, len(wanted), ROWS_A_CALL):
            spans = Spans(self.keys, [self.head])
            spans.add_rows(table, wanted[at : at + ROWS_A_CALL].data)
            data += await self._scripts.gather(spans.keys, [spans.packed(), self.summary.edition])
        if len(data) != len(wanted) * layout.itemsize:
            raise Superseded
        return self._checked(table, np.frombuffer(data, layout))

    async def walk(self, table: str, row: int, limit: int) -> tuple[NDArray[np.int32], Rows]:
        """Up to `limit` rows and their numbers, from `row` back along the `previous` links."""
        layout: Any = self.keys.layouts[table]
        each, pages = rows_a_page(table, self.keys.format), self.keys.pages_of(table)
        size, link = layout.itemsize, layout.fields["previous"][1]
        data, found, row = b"", 0, int(row)
        while row != NONE and found < limit:
            keys = [self.head, *_pages_back_from(pages, row // each)]
            arguments = [each, size, link, row, min(limit - found, ROWS_A_CALL), self.summary.edition]
            if not (more := await self._scripts.walk(keys, arguments)):
                raise Superseded
            data += more
            found, [row] = (
                len(data) // (_NUMBER.size + size),
                _NUMBER.unpack_from(data, len(data) - size + link),
            )
        # As plain bytes, since numpy copies a row with fields one field at a time.
        walked = np.frombuffer(data, np.uint8).reshape(found, _NUMBER.size + size)
        numbers = walked[:, : _NUMBER.size].copy().view("<i4").ravel()
        rows = np.frombuffer(walked[:, _NUMBER.size :].copy(), layout)
        return numbers, self._checked(table, rows)

    def _checked(self, table: str, rows: Rows) -> Rows:
        """A row newer than the notes may hold a label that they lack."""
        for field, names in (
            ("race", self.notes.races),
            ("map", self.notes.maps),
            ("format", self.notes.formats),
            ("role", self.notes.roles),
            ("group", self.notes.groups),
        ):
            if field in (rows.dtype.fields or ()) and rows[field].max(initial=0) > len(names):
                raise Superseded
        return rows

    async def names(self, numbers: Sequence[int]) -> tuple[list[str], list[str]]:
        """The numbered players' ids, and their display names, which may be empty."""
        ids: list[str] = []
        names: list[str] = []
        for at in range(0, len(numbers), ROWS_A_CALL):
            wanted = msgspec.msgpack.encode(list(map(str, numbers[at : at + ROWS_A_CALL])))
            if not (data := await self._scripts.names([self.keys.names], [wanted])):
                raise Superseded
            pairs = _NAMES.decode(data)
            ids += [pair.id for pair in pairs]
            names += [pair.name for pair in pairs]
        return ids, names

    async def numbers(self, ids: Sequence[str]) -> list[int | None]:
        """Each id's own row number, or None. A merged id's row says which account it plays under."""
        found: list[Any] = []
        for at in range(0, len(ids), ROWS_A_CALL):
            found += await self.redis.hmget(self.keys.rows, list(ids[at : at + ROWS_A_CALL]))
        if None in found and self.length("players") and not await self.redis.exists(self.keys.rows):
            raise Superseded
        return [None if number is None else int(number) for number in found]

    async def standings(self) -> list[Standing]:
        players = await self.rows("players")
        return standings_of(self.frame, players, *await self.names(range(len(players))))

    async def load(self, tables: Collection[str] = TABLES.keys()) -> Ladder:
        """A copy in memory. Tables that are not named are left empty."""
        lengths = {table: self.length(table) for table in tables}
        # Zeros take no memory until they are written, and spare a large table a copy when it first grows.
        rows = {table: np.zeros(2 * length, TABLES[table]) for table, length in lengths.items()}
        for table, length in lengths.items():
            await self._fill(rows[table][:length], table, 0)
        ids, names = await self.names(range(lengths.get("players", 0)))
        notes = msgspec.json.decode(msgspec.json.encode(self.notes), type=Notes)  # the store shares its own
        return Ladder(self.name, notes, msgspec.structs.replace(self.progress), rows, ids, names, lengths)
