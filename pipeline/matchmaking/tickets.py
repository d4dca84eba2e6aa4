"""A queue's tickets: what makes one valid, and finding those near a given skill."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ladderline.schemas.errors import InputError
from ladderline.schemas.limits import PARTICIPANTS
from ladderline.schemas.lobbies import REGIONS

_LARGEST_SKILL = 1e9


@dataclass(frozen=True)
class Ticket:
    """One player, or a party that must share a side.

    `players` maps each id to its `skill` in points, and `waited` is in seconds. `regions` are those that
    the ticket accepts, best first; with none, it accepts any. `recent` holds the ids of recent opponents.
    """

    players: Mapping[str, float]
    waited: float = 0.0
    regions: Collection[str] = ()
    recent: Collection[str] = ()


def check_shape(team_size: int, sides: int) -> None:
    for name, value, least in (("team_size", team_size, 1), ("sides", sides, 2)):
        if not hasattr(value, "__index__") or value < least:
            raise InputError(f"{name}: {value!r} is not a whole number of at least {least}")
    if team_size * sides > PARTICIPANTS:
        raise InputError(
            f"{sides} sides of {team_size} are over the {PARTICIPANTS} players that a match may have"
        )


def is_between(value: object, low: float, high: float) -> bool:
    """False for NaN, and for what is not a number."""
    try:
        return bool(low <= value <= high)  # type: ignore[operator]
    except TypeError:
        return False


def _fault(ticket: Ticket, team_size: int, holders: Mapping[str, int]) -> str | None:
    if not isinstance(ticket.players, Mapping) or not ticket.players:
        return "players must map at least one id to its skill"
    if len(ticket.players) > team_size:
        return f"a party of {len(ticket.players)} does not fit on a side of {team_size}"
    for player, skill in ticket.players.items():
        if player in holders:
            return f"{player!r} is also in ticket {holders[player]}"
        if not is_between(skill, -_LARGEST_SKILL, _LARGEST_SKILL):
            return f"the skill of {player!r} is {skill!r}; give a finite number of points, such as 1500"
    if not is_between(ticket.waited, 0, math.inf):
        return f"waited is {ticket.waited!r}; give seconds, from 0"
    for name, given in (("regions", ticket.regions), ("recent", ticket.recent)):
        if isinstance(given, str) or not isinstance(given or (), Collection):
            return f"{name} must be a list, such as [{given!r}]"
    return None


def ticket_error(place: int, players: object, fault: str) -> InputError:
    ids = list(players) if isinstance(players, Mapping | list) else []
    named = ", ".join(map(repr, ids[:6])) + (", …" if len(ids) > 6 else "")
    return InputError(f"ticket {place} ({named}): {fault}" if named else f"ticket {place}: {fault}")


def check_tickets(tickets: Sequence[Ticket], team_size: int) -> None:
    holders: dict[str, int] = {}
    regions: set[str] = set()
    for place, ticket in enumerate(tickets):
        if not isinstance(ticket, Ticket):
            raise InputError(f"ticket {place}: it is a {type(ticket).__name__}, not a Ticket")
        if fault := _fault(ticket, team_size, holders):
            raise ticket_error(place, ticket.players, fault)
        holders.update(dict.fromkeys(ticket.players, place))
        regions.update(ticket.regions or ())
        if len(regions) > REGIONS:
            raise ticket_error(place, ticket.players, f"it takes the queue past {REGIONS} regions")


class Entry(NamedTuple):
    """A ticket as the search sees it."""

    level: float  # its players' mean skill
    turn: int  # 0 has waited longest
    size: int
    regions: tuple[str, ...]


class Pool:
    """Waiting tickets in order of skill, for each region and size of party."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._shelves: dict[str | None, dict[int, list[Entry]]] = {}
        for entry in sorted(entries):
            for region in entry.regions or (None,):
                self._shelves.setdefault(region, {}).setdefault(entry.size, []).append(entry)
        self.regions = [region for region in self._shelves if region is not None]

    def _shelves_of(self, entry: Entry) -> list[list[Entry]]:
        return [self._shelves[region][entry.size] for region in entry.regions or (None,)]

    def remove(self, entry: Entry) -> None:
        for shelf in self._shelves_of(entry):
            del shelf[bisect_left(shelf, entry)]

    def near(self, level: float, window: float, region: str | None, seats: int) -> list[list[Entry]]:
        """Runs of tickets of one size that accept the region: up to `seats` players' worth each way."""
        runs = []
        for accepted in dict.fromkeys((region, None)):
            for size, shelf in self._shelves.get(accepted, {}).items():
                at, most = bisect_left(shelf, (level,)), -(-seats // size)
                start = bisect_left(shelf, (level - window,), max(0, at - most), at)
                stop = bisect_right(shelf, (level + window, math.inf), at, min(len(shelf), at + most))
                if start < stop:
                    runs.append(shelf[start:stop])
        return runs
