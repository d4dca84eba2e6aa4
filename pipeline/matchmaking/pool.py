"""Waiting tickets, shelved so that those near a given skill are quick to find."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Set
from dataclasses import dataclass
from typing import NamedTuple

from ladderline.pipeline.matchmaking.seats import Seats
from ladderline.pipeline.matchmaking.splitting import Party
from ladderline.schemas.lobbies import REGIONS


@dataclass(slots=True, eq=False)
class Entry:
    """A ticket as the search sees it."""

    turn: int  # the lowest has waited longest
    ids: tuple[str, ...]
    party: Party
    size: int
    level: float  # its players' mean skill
    regions: tuple[str, ...]
    # Two tickets are recent opponents if either avoids one of the other's marks. Each id is a mark.
    marks: Set[Hashable]
    avoids: Set[Hashable]
    lot: float  # from 0 to 1; an island's lowest get its bridge matches
    window: float = 0.0  # how far from its level it now accepts, in points
    group: int | None = None  # the island or mainland that all its players are on

    def has_met(self, other: "Entry") -> bool:
        return not (self.avoids.isdisjoint(other.marks) and other.avoids.isdisjoint(self.marks))

    def accepts(self, region: str | None) -> bool:
        return not self.regions or region in self.regions


class _Shelf(NamedTuple):
    """Tickets of one size that take the same roles, in order of level."""

    levels: list[float]
    entries: list[Entry]
    reach: int  # how many to offer on each side of a level


class Pool:
    def __init__(self, seats: Seats, sides: int) -> None:
        self._seats, self._sides = seats, sides
        self._shelves: dict[str | None, dict[tuple[int, int], _Shelf]] = {}
        self._named: Counter[str] = Counter()
        self.sizes: Counter[int] = Counter()
        self._able: Counter[str | None] = Counter()
        self._all_able = 0

    def able(self, region: str | None) -> int:
        """`Need.able` of all the tickets that accept the region, or with None, of them all."""
        return self._all_able if region is None else self._able[region] + self._able[None]

    def regions(self) -> list[str]:
        """The regions that most tickets name, the busiest first."""
        return [region for region, _ in self._named.most_common(REGIONS)]

    def add(self, entry: Entry) -> None:
        self.sizes[entry.size] += 1
        self._all_able += entry.party.need.able
        kind = entry.size, entry.party.need.roles
        for region in entry.regions or (None,):
            shelves = self._shelves.setdefault(region, {})
            if (shelf := shelves.get(kind)) is None:
                # Roles spread a lobby's tickets over many more shelves, so each offers fewer.
                players = self._sides * self._seats.within[kind[1]] * (1 if self._seats.names else 2)
                shelf = shelves[kind] = _Shelf([], [], -(-players // entry.size))
            at = bisect_right(shelf.levels, entry.level)
            shelf.levels.insert(at, entry.level)
            shelf.entries.insert(at, entry)
            self._able[region] += entry.party.need.able
            if region is not None:
                self._named[region] += 1

    def remove(self, entry: Entry) -> None:
        self.sizes[entry.size] -= 1
        self._all_able -= entry.party.need.able
        kind = entry.size, entry.party.need.roles
        for region in entry.regions or (None,):
            shelves = self._shelves[region]
            levels, entries, _ = shelves[kind]
            at = entries.index(entry, bisect_left(levels, entry.level))
            del levels[at], entries[at]
            if not entries:
                del shelves[kind]
            self._able[region] -= entry.party.need.able
            if region is not None:
                self._named[region] -= 1
                if not shelves:
                    del self._shelves[region], self._named[region], self._able[region]

    def near(self, level: float, window: float, region: str | None) -> list[Entry]:
        """The nearest of each kind in the region that are within `window`, and have `level` in their own."""
        found: list[Entry] = []
        low, high = level - window, level + window
        for accepted in (None,) if region is None else (region, None):
            for levels, entries, reach in self._shelves.get(accepted, {}).values():
                start = bisect_left(levels, low)
                stop = bisect_right(levels, high, start)
                if stop - start > reach:
                    at = bisect_left(levels, level, start, stop)
                    start, stop = max(start, at - reach), min(stop, at + reach)
                found += entries[start:stop]
        return [entry for entry in found if -entry.window <= entry.level - level <= entry.window]
