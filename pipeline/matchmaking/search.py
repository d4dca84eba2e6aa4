"""The search for lobbies among waiting tickets. `form_matches` and the matchmaker's queues both use it."""

import math
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, combinations, islice
from operator import attrgetter
from typing import NamedTuple

from ladderline.pipeline.matchmaking.packing import pack, sizes_fit
from ladderline.pipeline.matchmaking.pool import Entry, Pool
from ladderline.pipeline.matchmaking.seats import Options, Seats
from ladderline.pipeline.matchmaking.splitting import Party, chances, split
from ladderline.pipeline.matchmaking.tickets import Ticket
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.lobbies import Lobby
from ladderline.schemas.policy import Health

_SHORTLIST = 3  # lobbies' worth of the nearest tickets, among which closeness in skill no longer counts
_SIDES_APART = 0.25  # the most that teams' mean skills may differ, as a share of the narrowest window
_AS_LEVEL = 3.0  # points between teams' mean skills that are not worth waiting over
_FEW_SIDES = 4  # with more, as with players alone, only windows and `max_chance` limit how far apart they are
_TRIES = 3
_STEPS_A_SEAT = 10  # of packing, for one try
_NEIGHBOURS, _SWAPS = 3, 8  # to undo a rematch: the lobbies to look at each way, and the most swaps to try
_MAINLAND = -1

Gathered = list[list[Entry]]
_turn = attrgetter("turn")


class Rules(NamedTuple):
    """What a lobby must be. `party_edge` is the points that a side gains by coming wholly in parties."""

    seats: Seats
    sides: int
    max_chance: float
    party_edge: float


class Deal(NamedTuple):
    """Tickets dealt into sides."""

    sides: Gathered
    parties: list[list[Party]]  # in the same order, and each with its players' skills in the roles they get
    region: str | None
    bridge: bool = False

    @property
    def entries(self) -> list[Entry]:
        return [entry for side in self.sides for entry in side]

    @property
    def strengths(self) -> list[float]:
        return [sum([party.worth for party in side]) for side in self.parties]

    @property
    def skills(self) -> list[float]:
        skills = [[skill for party in side for skill in party.skills] for side in self.parties]
        return [sum(side) / len(side) for side in skills]

    def rematches(self) -> list[tuple[Entry, Entry]]:
        """The pairs of recent opponents who would be opponents again."""
        side_of = {entry: number for number, side in enumerate(self.sides) for entry in side}
        return [(a, b) for a, b in _rivals(list(side_of)) if side_of[a] != side_of[b]]


def _rivals(entries: list[Entry]) -> list[tuple[Entry, Entry]]:
    avoided = set[Hashable]().union(*[entry.avoids for entry in entries])
    if not avoided or all(avoided.isdisjoint(entry.marks) for entry in entries):
        return []
    return [(a, b) for a, b in combinations(entries, 2) if a.has_met(b)]


def _mean_level(entries: Iterable[Entry]) -> float:
    levels = [entry.level for entry in entries for _ in range(entry.size)]
    return sum(levels) / len(levels)


def _within_windows(entries: list[Entry]) -> bool:
    """Whether one of them could have gathered the rest."""
    return any(
        all(abs(entry.level - first.level) <= min(entry.window, first.window) for entry in entries)
        for first in entries
    )


class Search:
    """Holds the waiting tickets. The caller keeps each entry's `window` up to date."""

    def __init__(self, rules: Rules, health: Health, seed: int | None = None) -> None:
        self.rules, self._seats, self._lot = rules, rules.seats, random.Random(seed)
        self.waiting: set[Entry] = set()
        # In a duel, `max_chance` is a gap in skill, and no try need be spent on anyone beyond it.
        is_limited = rules.seats.team_size * rules.sides == 2 and rules.max_chance < 1
        self._widest = (
            POINTS * math.log(rules.max_chance / (1 - rules.max_chance)) if is_limited else math.inf
        )
        self.everyone = Pool(rules.seats, rules.sides)
        self._find_islands(health)

    def follow(self, health: Health, party_edge: float) -> None:
        """Takes newer advice. Tickets that are already waiting keep the edge that they were given."""
        self.rules = self.rules._replace(party_edge=party_edge)
        if health != self._health:
            self._find_islands(health)

    def _find_islands(self, health: Health) -> None:
        self._health, self._islands = health, [*health.islands, *health.mending] if health.mainland else []
        self._pools = {
            group: Pool(self._seats, self.rules.sides) for group in range(_MAINLAND, len(self._islands))
        }
        listed = health.mainland.players if health.mainland else None
        self._unlisted = _MAINLAND if listed is None else None
        self._homes = dict.fromkeys(listed or (), _MAINLAND)
        for number, island in enumerate(self._islands):
            self._homes.update(dict.fromkeys(island.players, number))
        for entry in sorted(self.waiting, key=_turn):
            self._add_to_group(entry)

    def _add_to_group(self, entry: Entry) -> None:
        homes = {self._homes.get(player, self._unlisted) for player in entry.ids} if self._islands else ()
        entry.group = next(iter(homes)) if len(homes) == 1 else None
        if entry.group is not None:
            self._pools[entry.group].add(entry)

    def _party(self, options: Sequence[Options]) -> Party:
        """A side's strength is √n times its mean skill. Until a player has a role, theirs is their mean."""
        skills = [sum(own.values()) / len(own) for own in options]
        team_size = self._seats.team_size
        edge = self.rules.party_edge * len(skills) / team_size if len(skills) > 1 else 0.0
        worth = (math.fsum(skills) / math.sqrt(team_size) + edge) / POINTS
        return Party(worth, skills, self._seats.need_of(options), options)

    def entry_of(
        self, ticket: Ticket, turn: int, marks: Iterable[Hashable] = (), avoids: Iterable[Hashable] = ()
    ) -> Entry:
        """A valid ticket's entry. `marks` and `avoids` add to its ids and its recent opponents."""
        party, ids = self._party(ticket.options(self._seats)), tuple(ticket.players)
        return Entry(
            turn,
            ids,
            party,
            len(ids),
            math.fsum(party.skills) / len(ids),
            tuple(dict.fromkeys(ticket.regions or ())),
            {*ids, *marks},
            {*(ticket.recent or ()), *avoids},
            self._lot.random(),
        )

    def add(self, entry: Entry) -> None:
        self.waiting.add(entry)
        self.everyone.add(entry)
        self._add_to_group(entry)

    def remove(self, entry: Entry) -> None:
        self.waiting.remove(entry)
        self.everyone.remove(entry)
        if entry.group is not None:
            self._pools[entry.group].remove(entry)

    def deal(self, firsts: Iterable[Entry], on_progress: Callable[[], None] = lambda: None) -> list[Deal]:
        """Lets each of `firsts` in turn gather a lobby, and takes the tickets that are placed out."""
        deals, any_region = [], list[str | None](self.everyone.regions()) or [None]
        for first in firsts:
            on_progress()
            if first in self.waiting and (deal := self._deal_for(first, first.regions or any_region)):
                deals.append(deal)
                for entry in deal.entries:
                    self.remove(entry)
        self._undo_rematches(deals, on_progress)
        return deals

    def _deal_for(self, first: Entry, regions: Sequence[str | None]) -> Deal | None:
        seeks_bridge = first.group not in (None, _MAINLAND) and first.lot < self._health.bridge_share
        for find in (self._bridge, self._fair) if seeks_bridge else (self._fair,):
            for region in regions:
                if deal := find(first, region):
                    return deal
        return None

    def _hard_sizes(self) -> set[int]:
        """Sizes of party that are hard to seat, as fours are with few solos, and the sizes that fit them."""
        full, waiting = self._seats.team_size, self.everyone.sizes
        hard = [
            size for size in waiting if full / 2 < size < full and 2 * waiting[size] > waiting[full - size]
        ]
        return {*hard, *(full - size for size in hard)}

    def _preferred(self, first: Entry, others: list[Entry], sides: int) -> list[Entry]:
        """The nearest in skill by how long they have waited, then the rest, and last any rivals."""
        level, listed, cut = first.level, 0, 0
        others.sort(key=_turn)
        others.sort(key=lambda entry: abs(entry.level - level))
        wanted = _SHORTLIST * sides * self._seats.team_size
        while cut < len(others) and listed < wanted:
            listed, cut = listed + others[cut].size, cut + 1
        shortlist, rest = sorted(others[:cut], key=_turn), others[cut:]
        if rest or (self._seats.names and len(self.waiting) > wanted):
            # In a crowd, whoever is passed over gets the next lobby. So large parties go first, while
            # there are still small ones to fill their sides, and players of many roles are spared for last.
            hard = self._hard_sizes()
            shortlist += [entry for entry in rest if entry.size in hard]
            rest = [entry for entry in rest if entry.size not in hard]
            shortlist.sort(key=lambda entry: (-entry.size, entry.party.need.roles.bit_count()))
        welcome, rivals, marks, avoids = [], [], set[Hashable](), set[Hashable]()
        for entry in (first, *shortlist, *rest):
            if avoids.isdisjoint(entry.marks) and marks.isdisjoint(entry.avoids):
                welcome.append(entry)
                marks |= entry.marks
                avoids |= entry.avoids
            else:
                rivals.append(entry)
        return welcome + rivals

    def _gather(self, first: Entry, near: list[Entry], sides: int) -> Gathered | None:
        """Full sides of `first` and of tickets that are `near` it."""
        seats, others = self._seats, [entry for entry in near if entry is not first]
        able = first.party.need.able + sum([entry.party.need.able for entry in others])
        if not seats.covers(able, sides * seats.room):
            return None
        sizes = Counter([entry.size for entry in others])
        if not sizes_fit(first.size, sizes, seats.team_size, sides):
            return None
        ordered = self._preferred(first, others, sides)
        # Where the preferred order leads to too many dead ends, the largest parties first seldom does.
        return self._packed(ordered, sides) or self._packed(
            [first, *sorted(ordered[1:], key=lambda entry: -entry.size)], sides
        )

    def _packed(self, ordered: list[Entry], sides: int) -> Gathered | None:
        steps = _STEPS_A_SEAT * sides * self._seats.team_size
        packed = pack([entry.party.need for entry in ordered], self._seats, sides, steps)
        return [[ordered[place] for place in side] for side in packed] if packed else None

    def _in_roles(self, side: list[Entry]) -> list[Party]:
        """The side's parties, in which a player whose skill depends on their role is held to one."""
        players = [own for entry in side for own in entry.party.options]
        varies = [len(own) > 1 and len(set(own.values())) > 1 for own in players]
        if not any(varies):
            return [entry.party for entry in side]
        roles = zip(players, self._seats.assign(players), varies, strict=True)
        held = ({role: own[role]} if is_held else own for own, role, is_held in roles)
        return [self._party(list(islice(held, entry.size))) for entry in side]

    def even(self, gathered: Gathered, region: str | None) -> Deal:
        """Full sides, dealt again as evenly as they can be."""
        entries, parties = list(chain(*gathered)), list(chain(*map(self._in_roles, gathered)))
        number = {entry: at for at, entry in enumerate(entries)}
        rivals = [(number[a], number[b]) for a, b in _rivals(entries)]
        dealt = split([[number[entry] for entry in side] for side in gathered], parties, self._seats, rivals)
        return Deal(
            [[entries[at] for at in side] for side in dealt],
            [[parties[at] for at in side] for side in dealt],
            region,
        )

    def _is_fair(self, deal: Deal) -> bool:
        if max(chances(deal.strengths)) > self.rules.max_chance:
            return False
        if self._seats.team_size == 1 or self.rules.sides > _FEW_SIDES:
            return True
        means = deal.skills
        middle = sum(means) / len(means)
        apart = 2 * math.sqrt(sum([(mean - middle) ** 2 for mean in means]) / len(means))  # of two, the gap
        return apart <= max(_AS_LEVEL, _SIDES_APART * min([entry.window for entry in deal.entries]))

    def _fair(self, first: Entry, region: str | None) -> Deal | None:
        """If a try is lopsided, the ticket that is most to blame is left out of the next."""
        near = self.everyone.near(first.level, min(first.window, self._widest), region)
        for _ in range(_TRIES):
            if not (gathered := self._gather(first, near, self.rules.sides)):
                return None
            if self._is_fair(deal := self.even(gathered, region)):
                return deal
            middle, others = (
                _mean_level(deal.entries),
                (entry for entry in deal.entries if entry is not first),
            )
            near.remove(max(others, key=lambda entry: entry.size * abs(entry.level - middle)))
        return None

    def _bridge(self, first: Entry, region: str | None) -> Deal | None:
        """Sides from the island of `first`, and sides of those who stand as high on the mainland."""
        assert first.group is not None
        assert self._health.mainland is not None
        island, mainland, sides = self._islands[first.group], self._health.mainland, self.rules.sides
        own = self._gather(
            first, self._pools[first.group].near(first.level, first.window, region), sides // 2
        )
        if own is None:
            return None
        at_home, pool = _mean_level(chain(*own)), self._pools[_MAINLAND]
        level = (
            mainland.mean_skill + (at_home - island.mean_skill) / max(island.spread, 1.0) * mainland.spread
        )
        # The two groups' skills are not on one scale, so `max_chance` judges the island by its standing.
        shift = (level - at_home) * math.sqrt(self._seats.team_size) / POINTS
        partners = sorted(pool.near(level, first.window, region), key=lambda entry: abs(entry.level - level))
        for partner in partners[:_TRIES]:
            near = pool.near(partner.level, min(partner.window, first.window), region)
            if theirs := self._gather(partner, near, sides - sides // 2):
                home, away = self.even(own, region), self.even(theirs, region)
                strengths = [strength + shift for strength in home.strengths] + away.strengths
                if max(chances(strengths)) <= self.rules.max_chance:
                    return Deal(home.sides + away.sides, home.parties + away.parties, region, bridge=True)
        return None

    def _undo_rematches(self, deals: list[Deal], on_progress: Callable[[], None]) -> None:
        """The last to choose can be left with a recent opponent. They swap with one in a nearby lobby."""
        again = [at for at, deal in enumerate(deals) if not deal.bridge and deal.rematches()]
        if not again:
            return
        levels = [(_mean_level(deal.entries), at) for at, deal in enumerate(deals)]
        by_level = sorted(pair for pair in levels if not deals[pair[1]].bridge)
        for at in again:
            on_progress()
            place = bisect_left(by_level, levels[at])
            nearby = by_level[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS + 1]
            others = [other for _, other in sorted(nearby, key=lambda pair: abs(pair[0] - levels[at][0]))]
            swaps = (
                (other, *swap) for other in others if other != at for swap in _swaps(deals[at], deals[other])
            )
            for other, ours, theirs in islice(swaps, _SWAPS):
                one, two = self._redealt(ours, deals[at].region), self._redealt(theirs, deals[other].region)
                before = len(deals[at].rematches() + deals[other].rematches())
                if one and two and len(one.rematches() + two.rematches()) < before:
                    deals[at], deals[other] = one, two
                    break

    def _redealt(self, entries: list[Entry], region: str | None) -> Deal | None:
        """A fair lobby of exactly these tickets."""
        gathered = self._packed(entries, self.rules.sides) if _within_windows(entries) else None
        return deal if gathered and self._is_fair(deal := self.even(gathered, region)) else None

    def lobby_of(self, deal: Deal, places: Sequence[int] | None = None) -> Lobby:
        """The longest wait comes first, in each side and among sides. `places` has each turn's ticket."""
        sides = [sorted(side, key=_turn) for side in deal.sides]
        order = sorted(range(len(sides)), key=lambda side: sides[side][0].turn)
        skills, odds, entries, roles = deal.skills, chances(deal.strengths), deal.entries, dict[str, str]()
        for side, parties in zip(deal.sides, deal.parties, strict=True) if self._seats.names else ():
            given = self._seats.assign([own for party in parties for own in party.options])
            ids = (player for entry in side for player in entry.ids)
            roles.update(zip(ids, map(self._seats.names.__getitem__, given), strict=True))
        return Lobby(
            [[player for entry in sides[side] for player in entry.ids] for side in order],
            [skills[side] for side in order],
            [odds[side] for side in order],
            sorted(places[entry.turn] if places else entry.turn for entry in entries),
            deal.region if any(entry.regions for entry in entries) else None,
            deal.bridge,
            roles,
        )


def _swaps(ours: Deal, theirs: Deal) -> Iterator[tuple[list[Entry], list[Entry]]]:
    """Both lobbies' tickets, after one of our recent opponents has changed places with one of theirs."""
    for leaving in dict.fromkeys(chain(*ours.rematches())):
        fitting = [
            entry for entry in theirs.entries if entry.size == leaving.size and entry.accepts(ours.region)
        ]
        if leaving.accepts(theirs.region):
            for coming in sorted(fitting, key=lambda entry: abs(entry.level - leaving.level))[:2]:
                yield (
                    [coming if entry is leaving else entry for entry in ours.entries],
                    [leaving if entry is coming else entry for entry in theirs.entries],
                )
