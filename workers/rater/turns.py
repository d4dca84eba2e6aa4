"""Decides which ladders go next when there is more to do than can be done at once."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from heapq import heappop, heappush
from itertools import count

# A ladder lets those with less to do go first, for this long a waiting record, and no longer than the most.
_SECONDS_A_RECORD, _MOST_SECONDS = 0.05, 5.0


class Turns:
    """A semaphore whose holders have weights. The last one in may take it past its capacity."""

    def __init__(self, capacity: int) -> None:
        self._free, self._arrivals = capacity, count()
        self._waiting: list[tuple[float, int, int, asyncio.Future[None]]] = []

    @asynccontextmanager
    async def take(self, weight: int, records: int) -> AsyncIterator[None]:
        if self._free > 0:
            self._free -= weight
        else:
            given: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            due = time.monotonic() + min(records * _SECONDS_A_RECORD, _MOST_SECONDS)
            heappush(self._waiting, (due, next(self._arrivals), weight, given))
            try:
                await given
            except asyncio.CancelledError:
                if not given.cancelled():
                    self._give_back(weight)
                raise
        try:
            yield
        finally:
            self._give_back(weight)

    def _give_back(self, weight: int) -> None:
        self._free += weight
        while self._waiting and self._free > 0:
            *_, wanted, given = heappop(self._waiting)
            if not given.done():
                self._free -= wanted
                given.set_result(None)
