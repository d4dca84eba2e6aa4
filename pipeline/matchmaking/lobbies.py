"""Makes lobbies from a queue of tickets. It keeps no state: call it again with whoever is still waiting."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from ladderline.pipeline.matchmaking.packing import can_pack, pack
from ladderline.pipeline.matchmaking.splitting import chances, split
from ladderline.pipeline.matchmaking.tickets import (
    Entry,
    Pool,
    Ticket,
    check_shape,
    check_tickets,
    is_between,
)
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.errors import InputError
from ladderline.schemas.limits import PARTICIPANTS
from ladderline.schemas.lobbies import DEFAULT_WINDOW, DOUBLING_SECONDS, Lobby
from ladderline.schemas.policy import Health, Policy

__all__ = ["Lobby", "Ticket", "balance_teams", "form_matches", "opening_window"]

_SHORTLIST = 3  # lobbies' worth of the nearest tickets, among which closeness in skill no longer counts
_SIDES_APART = 0.25  # the most that teams' mean skills may differ, as a share of the window
_FEW_SIDES = 4  # with more, as with players alone, only the window limits how far apart they are
_TRIES = 3
_MOST_DOUBLINGS = 64
_MAINLAND = -1

Sides = list[list[Entry]]


def opening_window(policy: Policy | None) -> float:
    """How far either side of its skill a ticket looks before it has waited, in points."""
    advice = policy.recommended if policy else None
    return (advice.ladder_window or advice.window or DEFAULT_WINDOW) if advice else DEFAULT_WINDOW


def _groups(tickets: Sequence[Ticket], health: Health) -> list[int | None]:
    """Each ticket's island or _MAINLAND, or None if it is mixed or the ladder needs no bridges."""
    if health.mainland is None:
        return [None] * len(tickets)
    home = dict.fromkeys(health.mainland.players or (), _MAINLAND)
    for number, island in enumerate([*health.islands, *health.mending]):
        home.update(dict.fromkeys(island.players, number))
    unlisted = _MAINLAND if health.mainland.players is None else None
    homes = ({home.get(player, unlisted) for player in ticket.players} for ticket in tickets)
    return [found.pop() if len(found) == 1 else None for found in homes]


class _Round:
    """One pass over a queue. Tickets are numbered by their turn, the longest wait first."""

    def __init__(self, tickets: Sequence[Ticket], team_size: int, party_edge: float, health: Health) -> None:
        self._places = sorted(range(len(tickets)), key=lambda place: -tickets[place].waited)
        self.tickets = [tickets[place] for place in self._places]
        self.entries = [
            Entry(
                math.fsum(ticket.players.values()) / len(ticket.players),
                turn,
                len(ticket.players),
                tuple(dict.fromkeys(ticket.regions or ())),
            )
            for turn, ticket in enumerate(self.tickets)
        ]
        self._team_size, self._party_edge, self._health = team_size, party_edge, health
        self.groups = _groups(self.tickets, health)
        self.placed: set[int] = set()
        self._waiting = Counter(entry.size for entry in self.entries)
        self.everyone = Pool(self.entries)
        grouped: dict[int, list[Entry]] = {_MAINLAND: []}
        for entry, group in zip(self.entries, self.groups, strict=True):
            if group is not None:
                grouped.setdefault(group, []).append(entry)
        self._pools = {group: Pool(entries) for group, entries in grouped.items()}
        turn_of = {player: turn for turn, ticket in enumerate(self.tickets) for player in ticket.players}
        self._rivals: dict[int, set[int]] = {}
        for turn, ticket in enumerate(self.tickets):
            for other in {turn_of.get(player, turn) for player in ticket.recent or ()} - {turn}:
                self._rivals.setdefault(turn, set()).add(other)
                self._rivals.setdefault(other, set()).add(turn)

    def _backlog(self) -> set[int]:
        """Sizes of party that are hard to seat, as fours are with few solos, and the sizes that fit them."""
        full = self._team_size
        large = [size for size in self._waiting if full / 2 < size < full]
        hard = [size for size in large if 2 * self._waiting[size] > self._waiting[full - size]]
        return {*hard, *(full - size for size in hard)}

    def _preferred(self, first: Entry, found: Iterable[Entry], sides: int) -> list[Entry]:
        """The nearest in skill by how long they have waited, then the rest, and last any rivals."""
        by_gap = sorted(
            [(abs(entry.level - first.level), entry.turn) for entry in found if entry is not first]
        )
        others = [self.entries[turn] for _, turn in by_gap]
        listed = cut = 0
        while cut < len(others) and listed < _SHORTLIST * sides * self._team_size:
            listed, cut = listed + others[cut].size, cut + 1
        shortlist, rest = sorted(others[:cut], key=_turn), others[cut:]
        if rest:
            # In a crowd, whoever is passed over gets the next lobby. So large parties go first, while
            # there are still small ones to fill their sides.
            backlog = self._backlog()
            shortlist += [entry for entry in rest if entry.size in backlog]
            rest = [entry for entry in rest if entry.size not in backlog]
            shortlist.sort(key=lambda entry: -entry.size)
        ordered = [first, *shortlist, *rest]
        if not self._rivals:
            return ordered
        welcome, avoided, shunned = [], [], set[int]()
        for entry in ordered:
            if entry.turn in shunned:
                avoided.append(entry)
            else:
                welcome.append(entry)
                shunned.update(self._rivals.get(entry.turn, ()))
        return welcome + avoided

    def gather(
        self,
        pool: Pool,
        first: Entry,
        window: float,
        region: str | None,
        sides: int,
        left_out: Sequence[Entry] = (),
    ) -> Sides | None:
        """Full sides of tickets within the window of `first`, and with it."""
        seats, counts = sides * self._team_size, {first.size: 0}
        runs = pool.near(first.level, window, region, (_SHORTLIST - 1) * seats)
        if left_out:
            runs = [kept for run in runs if (kept := [entry for entry in run if entry not in left_out])]
        for run in runs:
            counts[run[0].size] = counts.get(run[0].size, 0) + len(run)
        counts[first.size] -= any(first in run for run in runs if run[0].size == first.size)
        enough = tuple((size, min(count, seats // size)) for size, count in counts.items())
        if not can_pack(first.size, enough, self._team_size, sides):
            return None
        ordered = self._preferred(first, chain(*runs), sides)
        packed = pack([entry.size for entry in ordered], self._team_size, sides)
        if packed is None:  # the search gave up in this order, which it did not in `can_pack`'s
            ordered[1:] = sorted(ordered[1:], key=lambda entry: -entry.size)
            packed = pack([entry.size for entry in ordered], self._team_size, sides)
        return [[ordered[place] for place in side] for side in packed] if packed else None

    def bridge(self, first: Entry, window: float, region: str | None, sides: int) -> Sides | None:
        """Sides from the island of `first`, and sides of those who stand as high on the mainland."""
        group, mainland = self.groups[first.turn], self._health.mainland
        if group is None or mainland is None:
            return None
        own = self.gather(self._pools[group], first, window, region, sides // 2)
        if own is None:
            return None
        island, pool = [*self._health.islands, *self._health.mending][group], self._pools[_MAINLAND]
        standing = (_mean_skill(chain(*own)) - island.mean_skill) / max(island.spread, 1.0)
        level = mainland.mean_skill + standing * mainland.spread
        for partner in sorted(
            chain(*pool.near(level, window, region, 1)), key=lambda e: abs(e.level - level)
        ):
            if theirs := self.gather(pool, partner, window, region, sides - sides // 2):
                return self.evened(own) + self.evened(theirs)
        return None

    def _worth(self, entry: Entry) -> float:
        """What a ticket adds to its side's strength, which is √n times the mean skill, in log-odds."""
        edge = self._party_edge / self._team_size if entry.size > 1 else 0.0
        return entry.size * (entry.level / math.sqrt(self._team_size) + edge) / POINTS

    def evened(self, gathered: Sides) -> Sides:
        entries = list(chain(*gathered))
        number = {entry.turn: at for at, entry in enumerate(entries)}
        rivals = [
            (at, number[other])
            for turn, at in number.items()
            for other in self._rivals.get(turn, ())
            if number.get(other, -1) > at
        ]
        packed = [[number[entry.turn] for entry in side] for side in gathered]
        dealt = split(packed, [entry.size for entry in entries], list(map(self._worth, entries)), rivals)
        return [[entries[at] for at in side] for side in dealt]

    def fair(self, first: Entry, window: float, region: str | None, sides: int) -> Sides | None:
        """An evened lobby in which the teams are as close as the window demands.

        If the first try is lopsided, the ticket that is most to blame is left out of the next.
        """
        left_out: list[Entry] = []
        while len(left_out) < _TRIES and (
            gathered := self.gather(self.everyone, first, window, region, sides, left_out)
        ):
            lobby = self.evened(gathered)
            means = list(map(_mean_skill, lobby))
            middle = sum(means) / sides
            apart = 2 * math.sqrt(sum((mean - middle) ** 2 for mean in means) / sides)  # of two, the gap
            if self._team_size == 1 or sides > _FEW_SIDES or apart <= _SIDES_APART * window:
                return lobby
            others = (entry for entry in chain(*lobby) if entry is not first)
            left_out.append(max(others, key=lambda entry: entry.size * abs(entry.level - middle)))
        return None

    def seat(self, dealt: Sides, region: str | None, *, bridge: bool = False) -> Lobby:
        """Takes the tickets out of the queue."""
        entries = list(chain(*dealt))
        for entry in entries:
            self.placed.add(entry.turn)
            self._waiting[entry.size] -= 1
            self.everyone.remove(entry)
            if (group := self.groups[entry.turn]) is not None:
                self._pools[group].remove(entry)
        sides = sorted((sorted(side, key=_turn) for side in dealt), key=lambda side: side[0].turn)
        return Lobby(
            [[player for entry in side for player in self.tickets[entry.turn].players] for side in sides],
            list(map(_mean_skill, sides)),
            chances(np.array([sum(map(self._worth, side)) for side in sides])).tolist(),
            sorted(self._places[turn] for turn in map(_turn, entries)),
            region if any(entry.regions for entry in entries) else None,
            bridge,
        )


def _turn(entry: Entry) -> int:
    return entry.turn


def _mean_skill(entries: Iterable[Entry]) -> float:
    skills = [entry.level for entry in entries for _ in range(entry.size)]
    return sum(skills) / len(skills)


def _check_numbers(**ranges: tuple[object, float, float]) -> None:
    for name, (value, low, high) in ranges.items():
        if not is_between(value, low, high):
            raise InputError(f"{name}: {value!r} is not a number from {low:g} to {high:g}")


def form_matches(
    tickets: Iterable[Ticket],
    team_size: int = 1,
    sides: int = 2,
    policy: Policy | None = None,
    *,
    window: float | None = None,
    doubling_seconds: float = DOUBLING_SECONDS,
    party_edge: float = 0.0,
    seed: int | None = None,
) -> list[Lobby]:
    """Lobbies of `sides` sides of `team_size`, the longest wait first. Tickets in none of them wait on.

    Each ticket in turn gathers a lobby from those that share a region with it, and whose mean skill is within
    its window. That starts at `window` points, or else the policy's advice, and doubles with each
    `doubling_seconds` of waiting. `party_edge` is the points that a side gains by coming wholly in parties.
    Only bridge matches are drawn by lot, which `seed` fixes. A bad ticket is a ValueError.

    With no advice, a window starts at 100 points. With up to four teams, a lobby waits while their mean
    skills differ by over a quarter of the window. Recent opponents are picked last, and share a side if that
    is as even.

    A split is the best possible for up to 16 tickets in two sides, or 12 in more. Past that it is searched
    for. A queue can have 32 regions.
    """
    if policy and not isinstance(policy, Policy):
        raise InputError("policy: give None, or what `read_policy` makes of a message")
    tickets, opening = list(tickets), opening_window(policy) if window is None else window
    check_shape(team_size, sides)
    _check_numbers(
        window=(opening, 1e-9, math.inf),
        doubling_seconds=(doubling_seconds, 1e-3, 1e9),
        party_edge=(party_edge, -1e4, 1e4),
    )
    check_tickets(tickets, team_size)
    health, lot = policy.health if policy else Health(), random.Random(seed)
    queue = _Round(tickets, team_size, party_edge, health)

    def lobby_of(first: Entry) -> Lobby | None:
        reach = opening * 2 ** min(queue.tickets[first.turn].waited / doubling_seconds, _MOST_DOUBLINGS)
        regions: Sequence[str | None] = first.regions or queue.everyone.regions or [None]
        if queue.groups[first.turn] not in (None, _MAINLAND) and lot.random() < health.bridge_share:
            for region in regions:
                if dealt := queue.bridge(first, reach, region, sides):
                    return queue.seat(dealt, region, bridge=True)
        for region in regions:
            if dealt := queue.fair(first, reach, region, sides):
                return queue.seat(dealt, region)
        return None

    return [lobby for first in queue.entries if first.turn not in queue.placed and (lobby := lobby_of(first))]


def _uneven(tickets: Sequence[Ticket], size: int, sides: int, party_edge: float) -> Lobby | None:
    """Sides of `size`, of which some are a player short. An empty seat is dealt like a weak player."""
    from ladderline.pipeline.rating.context import UNEVEN_START

    parties = [list(ticket.players.values()) for ticket in tickets]
    sizes, mean = list(map(len, parties)), statistics.fmean(chain(*parties))
    short, root = size * sides - sum(sizes), math.sqrt(sum(sizes) / sides)
    leads = [
        (root * (sum(own) - mean * len(own)) + party_edge * len(own) * (len(own) > 1)) for own in parties
    ]
    # Sides are compared by sums. That is exact for two, and for more it is exact where they are even.
    scale = (1 / size + 1 / (size - 1)) / 2
    worth = [scale * lead / POINTS for lead in leads]
    numbers = {n: UNEVEN_START * n * math.log(n) for n in (size - 1, size)}
    even = (sum(leads) / POINTS + short * numbers[size - 1] + (sides - short) * numbers[size]) / sum(sizes)
    lack = scale * (even - numbers[size] + numbers[size - 1])
    # To keep empty seats apart, every side takes one filler that is too large to meet another.
    filler = (size + 1) * (short > 1)
    fillers = [filler + 1] * short + [filler] * (sides - short) * bool(filler)
    lacks = [lack * (each > filler) for each in fillers]
    packed = pack(fillers + sizes, size + filler, sides)
    if packed is None:
        return None
    dealt = sorted(
        sorted(at - len(fillers) for at in side if at >= len(fillers))
        for side in split(packed, fillers + sizes, lacks + worth)
    )
    ids = [[player for at in side for player in tickets[at].players] for side in dealt]
    strengths = [
        sum(leads[at] for at in side) / len(own) / POINTS + UNEVEN_START * math.log(len(own))
        for side, own in zip(dealt, ids, strict=True)
    ]
    skills = [statistics.fmean(skill for at in side for skill in parties[at]) for side in dealt]
    return Lobby(ids, skills, chances(np.array(strengths)).tolist(), list(range(len(tickets))))


def balance_teams(tickets: Iterable[Ticket], sides: int = 2, *, party_edge: float = 0.0) -> Lobby:
    """Splits all of these tickets into the most even sides, however far apart they are in skill.

    If the players do not divide evenly, some sides are one short. That costs what it does on a new ladder.
    """
    tickets = list(tickets)
    check_shape(1, sides)
    _check_numbers(party_edge=(party_edge, -1e4, 1e4))
    check_tickets(tickets, PARTICIPANTS)
    players = sum(len(ticket.players) for ticket in tickets)
    if not sides <= players <= PARTICIPANTS:
        raise InputError(f"{sides} sides take from {sides} to {PARTICIPANTS} players, and not {players}")
    size = -(-players // sides)
    check_tickets(tickets, size)
    if players % sides:
        lobby = _uneven(tickets, size, sides, party_edge)
    else:
        lobby = next(iter(form_matches(tickets, size, sides, window=math.inf, party_edge=party_edge)), None)
    if lobby is None:
        raise InputError(f"no way was found to fit these parties into {sides} sides of {size}; split one")
    return lobby
