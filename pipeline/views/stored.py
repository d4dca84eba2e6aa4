"""A ladder in Redis as a source for the views."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

from ladderline.pipeline.store.keys import rows_a_page, runs
from ladderline.pipeline.store.reader import StoredLadder, Superseded
from ladderline.pipeline.store.store import Store
from ladderline.pipeline.views.source import NotFound, Source

T = TypeVar("T")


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

    async def _with_size(self, command: str, *arguments: int) -> tuple[Any, int]:
        pipeline = self._redis.pipeline(transaction=False)
        getattr(pipeline, command)(self._keys.board, *arguments)
        pipeline.zcard(self._keys.board)
        answer, listed = await pipeline.execute()
        # A board that has been unlinked reads as an empty one.
        if not listed and self.length("players") and not await self._redis.exists(self._keys.rows):
            raise Superseded
        return answer, listed


async def view_ladder(store: Store, name: str, view: Callable[[Source], Awaitable[T]]) -> T:
    """What `view` makes of the live ladder. Raises NotFound if there is none."""
    found = await store.read(name, lambda stored: view(StoredSource(stored)))
    if found is None:
        raise NotFound(f"there is no ladder {name!r}; a ladder starts with its first match")
    return found
