"""Finds a stored match by its id. Redis has no index of them, which would cost more than the ids do."""

import asyncio
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.views.matches import match_ids_of
from ladderline.pipeline.views.source import NotFound, Source

BLOCK = 4_096  # matches


class MatchIndex:
    """A checksum of each id, in 4 bytes. Blocks are read when a search, newest first, gets to them."""

    def __init__(self) -> None:
        self._blocks: dict[int, NDArray[np.uint32]] = {}
        self._turn = asyncio.Lock()

    async def find(self, source: Source, match_id: str) -> int | None:
        checksum, total = crc32(match_id.encode()), source.length("matches")
        for start in reversed(range(0, total, BLOCK)):
            size = min(BLOCK, total - start)
            if len(self._blocks.get(start, ())) < size:
                async with self._turn:
                    await self._extend(source, start, size)
            if (same := self._blocks[start][:size] == checksum).any():
                numbers = start + np.flatnonzero(same)
                if match_id in (ids := (await match_ids_of(source, numbers))[1]):
                    return int(numbers[ids.index(match_id)])
        return None

    async def _extend(self, source: Source, start: int, size: int) -> None:
        known = self._blocks.get(start, np.zeros(0, np.uint32))
        if len(known) < size:
            first = start + len(known)
            ends = (await source.rows("matches", max(first - 1, 0), start + size))["id_end"].tolist()
            ends = ends if first else [0, *ends]
            text, bounds = (
                (await source.rows("match_ids", ends[0], ends[-1])).tobytes(),
                np.subtract(ends, ends[0]),
            )
            ids = map(text.__getitem__, map(slice, bounds[:-1].tolist(), bounds[1:].tolist()))
            self._blocks[start] = np.append(known, np.fromiter(map(crc32, ids), np.uint32))


async def match_number(source: Source, match_id: str) -> int:
    number = await (await source.kept(MatchIndex)).find(source, match_id)
    if number is None:
        raise NotFound(f"the ladder has no match {match_id!r}; one that was just sent may be on its way")
    return number
