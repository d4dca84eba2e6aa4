"""A ladder in Redis as a source for the views."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import msgspec

from ladderline.pipeline.ladder.standings.positions import UNRANKED
from ladderline.pipeline.store.keys import rows_a_page, runs
from ladderline.pipeline.store.reader import ROWS_A_CALL, StoredLadder, Superseded
from ladderline.pipeline.store.store import Store
from ladderline.pipeline.views.source import NoSuchLadder, Source

T = TypeVar("T")

_REMEMBERED_LADDERS = 256
# KEYS: the board. ARGV: players, as MessagePack. Returns their places likewise, with -1 for none.
_PLACES = """
local places = {}
for at, player in ipairs(cmsgpack.unpack(ARGV[1])) do
  places[at] = redis.call('ZREVRANK', KEYS[1], player) or -1
end
return cmsgpack.pack(places)
"""


@dataclass
class _Memory:
    """What the views keep of one ladder, and how to tell that Redis still holds the same history."""

    epoch: int
    generation: str = ""
    matches: int = 0
    fingerprint: int = 0  # of the last of those matches
    kept: dict[type, Any] = field(default_factory=dict)


_memories: WeakKeyDictionary[Any, dict[str, _Memory]] = WeakKeyDictionary()  # by connection, and by ladder


class StoredSource:
    """Any read may raise Superseded."""

    def __init__(self, stored: StoredLadder) -> None:
        self._redis, self._keys = stored.redis, stored.keys
        self.name, self.notes, self.progress = stored.name, stored.notes, stored.progress
        self.frame, self.length = stored.frame, stored.length
        self.rows, self.take, self.walk = stored.rows, stored.take, stored.walk
        self.names, self.numbers = stored.names, stored.numbers

    async def spans(self, table: str, bounds: Sequence[tuple[int, int]]) -> list[bytes]:
        """Of a table whose rows are bytes."""
        pipeline, each = self._redis.pipeline(transaction=False), rows_a_page(table)
        pieces = [runs(table, start, stop) for start, stop in bounds]
        for page, first, end in (run for span in pieces for run in span):
            pipeline.getrange(f"{self._keys.pages_of(table)}{page}", first % each, (end - 1) % each)
        data = iter(await pipeline.execute())
        found = [b"".join(islice(data, len(span))) for span in pieces]
        if list(map(len, found)) != [stop - start for start, stop in bounds]:
            raise Superseded
        return found

    async def board(self, start: int, count: int) -> tuple[list[int], int]:
        members, listed = await self._with_size("zrevrange", start, start + max(count, 1) - 1)
        return list(map(int, members[:count])), listed

    async def place(self, number: int) -> tuple[int | None, int]:
        return await self._with_size("zrevrank", number)

    async def places(self, numbers: Sequence[int]) -> list[int | None]:
        found: list[int] = []
        for at in range(0, len(numbers), ROWS_A_CALL):
            players = msgspec.msgpack.encode(list(map(str, numbers[at : at + ROWS_A_CALL])))
            found += msgspec.msgpack.decode(
                await self._redis.register_script(_PLACES)([self._keys.board], [players])
            )
        if -1 in found and not await self._redis.exists(self._keys.rows):
            raise Superseded
        return [None if place < 0 else place for place in found]

    async def ranked(self) -> int:
        count: int = (await self._with_size("zcount", -UNRANKED / 2, "+inf"))[0]
        return count

    async def kept(self, kind: type[T]) -> T:
        ladders, matches = _memories.setdefault(self._redis, {}), self.length("matches")
        memory = ladders.get(self.name)
        if memory is None or not await self._continues(memory):
            memory = _Memory(self.progress.epoch)
        ladders.pop(self.name, None)
        ladders[self.name] = memory
        if len(ladders) > _REMEMBERED_LADDERS:
            del ladders[next(iter(ladders))]
        if matches > memory.matches:
            memory.matches, memory.fingerprint = matches, await self._fingerprint(matches)
        memory.generation = self._keys.generation
        return memory.kept.setdefault(kind, kind())  # type: ignore[no-any-return]

    async def _continues(self, memory: _Memory) -> bool:
        if memory.epoch != self.progress.epoch:
            return False
        return memory.generation == self._keys.generation or (
            0 < memory.matches <= self.length("matches")
            and await self._fingerprint(memory.matches) == memory.fingerprint
        )

    async def _fingerprint(self, matches: int) -> int:
        return int((await self.rows("matches", matches - 1, matches))["fingerprint"][0])

    async def _with_size(self, command: str, *arguments: object) -> tuple[Any, int]:
        pipeline = self._redis.pipeline(transaction=False)
        getattr(pipeline, command)(self._keys.board, *arguments)
        pipeline.zcard(self._keys.board)
        answer, listed = await pipeline.execute()
        # A board that has been unlinked reads as an empty one.
        if not listed and self.length("players") and not await self._redis.exists(self._keys.rows):
            raise Superseded
        return answer, listed


async def view_ladder(store: Store, name: str, view: Callable[[Source], Awaitable[T]]) -> T:
    """What `view` makes of the live ladder, which must not be None. Raises NoSuchLadder."""
    found = await store.read(name, lambda stored: view(StoredSource(stored)))
    if found is None:
        head = await store.head(name)
        why = "it has been deleted" if head and head.is_deleted else "a ladder starts with its first match"
        raise NoSuchLadder(f"there is no ladder {name!r}; {why}")
    return found
