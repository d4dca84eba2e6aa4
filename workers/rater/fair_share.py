"""Decides which ladders go next when there is more to do than can be done at once."""

import asyncio
from collections.abc import AsyncIterator, Sized
from contextlib import asynccontextmanager
from itertools import cycle

# Turns go in order of arrival, but one in this many to the ladder with least to do, which a burst on others
# then hardly holds up.
_ONE_IN = 8


class FairSemaphore:
    """A semaphore whose holders have weights. The last one in may take it past its capacity."""

    def __init__(self, capacity: int) -> None:
        self._free, self._is_in_order = capacity, cycle(range(_ONE_IN))
        self._waiting: dict[asyncio.Future[None], tuple[int, Sized]] = {}

    @asynccontextmanager
    async def take(self, weight: int, records: Sized) -> AsyncIterator[None]:
        """`records` may grow while it waits."""
        if self._free > 0:
            self._free -= weight
        else:
            given: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            self._waiting[given] = weight, records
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
        while (waiting := self._waiting) and self._free > 0:
            if next(self._is_in_order):
                given = next(iter(waiting))
            else:
                given = min(waiting.items(), key=lambda one: len(one[1][1]))[0]
            wanted, _ = waiting.pop(given)
            if not given.done():
                self._free -= wanted
                given.set_result(None)
