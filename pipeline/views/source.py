"""What a view needs of a ladder, and a ladder in memory that provides it."""

from collections.abc import Awaitable, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.standings.rows import Frame, board_order, frame_of
from ladderline.pipeline.ladder.state.documents import Notes, Progress
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.stands import is_ranked
from ladderline.pipeline.rating.tables import NONE, Rows, take
from ladderline.schemas.errors import InputError

K = TypeVar("K")

Numbers = Sequence[int] | NDArray[np.integer]


class NotFound(InputError):
    """The ladder, player or season that was asked for does not exist."""


class NoSuchLadder(NotFound):
    """The ladder itself does not exist."""


class Source(Protocol):
    """Players are row numbers. A place on the board counts from 0, best first."""

    name: str
    notes: Notes
    progress: Progress
    frame: Frame

    def length(self, table: str) -> int: ...
    async def rows(self, table: str, start: int = 0, stop: int | None = None) -> Rows: ...
    async def take(self, table: str, numbers: Numbers) -> Rows: ...
    async def walk(self, table: str, row: int, limit: int) -> tuple[NDArray[np.int32], Rows]: ...
    async def spans(self, table: str, bounds: Sequence[tuple[int, int]]) -> list[bytes]: ...
    async def names(self, numbers: Sequence[int]) -> tuple[list[str], list[str]]: ...
    async def numbers(self, ids: Sequence[str]) -> list[int | None]: ...

    async def board(self, start: int, count: int) -> tuple[list[int], int]:
        """The players from the place `start` on, and how many the board has."""

    async def place(self, number: int) -> tuple[int | None, int]:
        """The player's place, if they are listed, and how many the board has."""

    async def places(self, numbers: Sequence[int]) -> list[int | None]: ...

    async def ranked(self) -> int:
        """How many of the board's first places are held by ranked players."""

    async def kept(self, kind: type[K]) -> K:
        """The one `kind()` that later sources get too, as long as their history continues this one's."""


class MemorySource:
    """The ladder must not change while this is in use."""

    def __init__(self, ladder: Ladder) -> None:
        self.name, self.notes, self.progress = ladder.name, ladder.notes, ladder.progress
        self.frame, self.ladder = frame_of(ladder), ladder
        self._kept: dict[type, Any] = {}

    def length(self, table: str) -> int:
        return len(self.ladder.tables[table].rows)

    async def rows(self, table: str, start: int = 0, stop: int | None = None) -> Rows:
        return self.ladder.tables[table].rows[start:stop]

    async def take(self, table: str, numbers: Numbers) -> Rows:
        return take(self.ladder.tables[table].rows, numbers)

    async def walk(self, table: str, row: int, limit: int) -> tuple[NDArray[np.int32], Rows]:
        previous = self.ladder.tables[table].rows["previous"]
        found: list[int] = []
        while row != NONE and len(found) < limit:
            found.append(row)
            row = previous.item(row)
        return np.array(found, np.int32), take(self.ladder.tables[table].rows, found)

    async def spans(self, table: str, bounds: Sequence[tuple[int, int]]) -> list[bytes]:
        return [self.ladder.tables[table].rows[start:stop].tobytes() for start, stop in bounds]

    async def names(self, numbers: Sequence[int]) -> tuple[list[str], list[str]]:
        roster = self.ladder.roster
        return [roster.ids[number] for number in numbers], [roster.names[number] for number in numbers]

    async def numbers(self, ids: Sequence[str]) -> list[int | None]:
        return [self.ladder.roster.rows.get(player) for player in ids]

    @cached_property
    def _order(self) -> list[int]:
        return board_order(self.ladder.tables["players"].rows, self.ladder.roster.ids, self.frame)

    @cached_property
    def _places(self) -> dict[int, int]:
        return {number: place for place, number in enumerate(self._order)}

    async def board(self, start: int, count: int) -> tuple[list[int], int]:
        return self._order[start : start + count], len(self._order)

    async def place(self, number: int) -> tuple[int | None, int]:
        return self._places.get(number), len(self._order)

    async def places(self, numbers: Sequence[int]) -> list[int | None]:
        return list(map(self._places.get, numbers))

    async def ranked(self) -> int:
        return self._ranked

    @cached_property
    def _ranked(self) -> int:
        return int(
            is_ranked(self.ladder.tables["players"].rows, self.frame.settings, self.frame.ranked_since).sum()
        )

    async def kept(self, kind: type[K]) -> K:
        return self._kept.setdefault(kind, kind())  # type: ignore[no-any-return]


def at_once(view: Awaitable[K]) -> K:
    """The result of a view of a MemorySource. That waits for nothing, and so needs no event loop."""
    steps = view.__await__()
    try:
        while next(steps) is None:  # it only gave others a turn
            pass
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]
    raise RuntimeError("a view of a ladder in memory waited for something")
