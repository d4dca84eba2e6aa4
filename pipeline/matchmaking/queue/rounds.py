"""One queue's waiting tickets, and the rounds in which it proposes lobbies for them.

Nothing here is final until the queue's `Book` has read it back from the log, so all of it can be lost.
"""

import math
from collections import Counter, OrderedDict, deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from ladderline.pipeline.matchmaking.lobbies import opening_window
from ladderline.pipeline.matchmaking.pool import Entry
from ladderline.pipeline.matchmaking.queue.delays import Delay, delay_of
from ladderline.pipeline.matchmaking.queue.figures import Figures
from ladderline.pipeline.matchmaking.queue.tuning import DOUBLINGS, Tuner
from ladderline.pipeline.matchmaking.search import Deal, Rules, Search
from ladderline.pipeline.matchmaking.seats import Seats
from ladderline.pipeline.matchmaking.tickets import Ticket, fault_of
from ladderline.schemas.lobbies import REGIONS, Lobby
from ladderline.schemas.policy import Health, Policy
from ladderline.schemas.queue_config import QueueConfig
from ladderline.schemas.queues import WAITING_TICKETS, Cause, Enter

_TRIES_IN_TARGET = 5  # how often a ticket of a long queue looks again within the target wait
_FEWEST_TRIES, _MOST_TRIES = 20, 2_000  # of waiting tickets in one round; the second bounds new ones too
_REMATCH_AFTER = 0.25  # of the target wait: until then, a lobby that is wholly a rematch is held back
_LOBBIES_REMEMBERED, _PLAYERS_REMEMBERED = 3, 100_000
_MOST_DOUBLINGS = 32
_ANY_REGION = ""


class Entrant(NamedTuple):
    """What the ladder says of a player."""

    account: Hashable  # the same for merged ids
    skill: float | Mapping[str, float]  # overall, or in each of the queue's roles
    banned: bool = False
    last_match: tuple[int, int] | None = None  # its number, and their side


class Refusal(NamedTuple):
    cause: Cause
    reason: str


class Proposal(NamedTuple):
    lobby: Lobby
    ticket_ids: list[str]  # the longest wait first


@dataclass(slots=True, eq=False)
class _Queued:
    ticket_id: str
    since: float
    accounts: list[Hashable]
    region: str  # whose tuner it has
    entry: Entry

    @property
    def kind(self) -> Hashable:
        return self.region, self.entry.size, self.entry.party.need.roles


def ticket_of(entered: Enter, skills: Sequence[float | Mapping[str, float]]) -> Ticket:
    return Ticket(
        {player.id: skill for player, skill in zip(entered.players, skills, strict=True)},
        regions=entered.regions,
        roles={player.id: player.roles for player in entered.players if player.roles},
    )


def banned_refusal(player: str) -> Refusal:
    return Refusal("banned", f"players: {player!r} is banned")


class Queue:
    """Times are in seconds. A ticket that is proposed or expired stays here until `remove` or `put_back`."""

    def __init__(self, config: QueueConfig, tuners: dict[str, Tuner] | None = None) -> None:
        self.config, self.tuners, self.figures = config, tuners or {}, Figures(config.target_wait)
        self._seats = Seats(config.team_size, config.roles)
        self._search = Search(Rules(self._seats, config.sides, config.max_chance, 0.0), Health())
        self._first_window, self._doublings = opening_window(None), DOUBLINGS
        self._queued: dict[str, _Queued] = {}
        self._by_turn: dict[int, _Queued] = {}
        self._holders: dict[Hashable, str] = {}  # each account's ticket
        self._turns, self._lobby_numbers = count(), count(-1, -1)  # the ladder's matches count up from 0
        self._played: OrderedDict[Hashable, tuple[tuple[int, int], ...]] = OrderedDict()
        # Each in order of arrival, but for the tickets to try again. Any may hold tickets that have left.
        self._untried: deque[_Queued] = deque()
        self._tried: deque[_Queued] = deque()
        self._not_due: deque[_Queued] = deque()
        self._arrived: Counter[str] = Counter()
        self._at = math.inf

    def __contains__(self, ticket_id: str) -> bool:
        return ticket_id in self._queued

    def __len__(self) -> int:
        return len(self._queued)

    def follow(self, policy: Policy | None, party_edge: float) -> None:
        """Takes the ladder's latest advice."""
        self._first_window = opening_window(policy)
        self._search.follow(policy.health if policy else Health(), party_edge)

    def admit(self, entered: Enter, players: Sequence[Entrant], since: float, now: float) -> float | Refusal:
        """Lets in a ticket that arrived at `since`, and gives its expected wait. Or says why not."""
        ticket = ticket_of(entered, [player.skill for player in players])
        if refusal := self._refusal(ticket, players):
            return refusal
        marks = [mark for player in players for mark in self._marks_of(player)]
        avoids = [
            (game, other) for game, side in marks for other in range(self.config.sides) if other != side
        ]
        entry = self._search.entry_of(ticket, next(self._turns), marks, avoids)
        accounts, region = [player.account for player in players], self._tuned_region(entered.regions, now)
        queued = _Queued(entered.ticket_id, min(since, now), accounts, region, entry)
        self._queued[queued.ticket_id] = self._by_turn[entry.turn] = queued
        self._holders.update(dict.fromkeys(accounts, queued.ticket_id))
        self._search.add(entry)
        self._untried.append(queued)
        if now - since < self.config.target_wait:  # or it is an outage's, and says nothing of the window
            self._not_due.append(queued)
            self._arrived[region] += 1
        return self.figures.expected_wait(queued.kind)

    def _marks_of(self, player: Entrant) -> tuple[tuple[int, int], ...]:
        """The player's latest lobbies and match, each with the side that they were on."""
        lobbies = self._played.get(player.account, ())
        return (*lobbies, player.last_match) if player.last_match else lobbies

    def _refusal(self, ticket: Ticket, players: Sequence[Entrant]) -> Refusal | None:
        if fault := fault_of(ticket, self._seats):
            return Refusal("invalid", f"players: {fault}")
        if len({player.account for player in players}) < len(players):
            return Refusal("invalid", "players: two of them are one merged account")
        for name, player in zip(ticket.players, players, strict=True):
            if player.banned:
                return banned_refusal(name)
            if holder := self._holders.get(player.account):
                return Refusal(
                    "conflict", f"players: {name!r} is waiting in ticket {holder!r}; cancel that first"
                )
        if len(self._queued) >= WAITING_TICKETS:
            return Refusal(
                "full", f"the queue has {WAITING_TICKETS:,} tickets, which is its limit; send a new one later"
            )
        return None

    def _tuned_region(self, regions: Sequence[str], now: float) -> str:
        """A quiet region has a window of its own, so that it does not widen a busy one's."""
        region = (
            regions[0]
            if regions and (regions[0] in self.tuners or len(self.tuners) < REGIONS)
            else _ANY_REGION
        )
        if region not in self.tuners:
            seats = self.config.team_size * self.config.sides
            self.tuners[region] = Tuner.starting(now, self.config.target_wait, seats, self._first_window)
        return region

    def remove(self, ticket_id: str) -> None:
        if queued := self._queued.pop(ticket_id, None):
            del self._by_turn[queued.entry.turn]
            for account in queued.accounts:
                del self._holders[account]
            if self._is_open(queued):
                self._search.remove(queued.entry)

    def remember(self, sides: Sequence[Sequence[str]], ticket_ids: Sequence[str]) -> None:
        """Notes who meets whom in a lobby that stands, before its tickets are removed."""
        number = next(self._lobby_numbers)
        side_of = {player: side for side, players in enumerate(sides) for player in players}
        for queued in filter(None, map(self._queued.get, ticket_ids)):
            mark = number, side_of.get(queued.entry.ids[0], 0)
            for account in queued.accounts:
                self._played[account] = (mark, *self._played.pop(account, ()))[:_LOBBIES_REMEMBERED]
        while len(self._played) > _PLAYERS_REMEMBERED:
            self._played.popitem(last=False)

    def put_back(self, ticket_id: str) -> None:
        """Lets a ticket be matched again, whose proposed lobby did not stand."""
        if (queued := self._queued.get(ticket_id)) and not self._is_open(queued):
            self._search.add(queued.entry)
            self._untried.append(queued)

    def _is_open(self, queued: _Queued) -> bool:
        return queued.entry in self._search.waiting

    def expire(self, now: float) -> list[tuple[str, str]]:
        """The tickets that have waited too long, each with why. They are no longer matched."""
        expired = []
        for queued in self._queued.values():
            if now - queued.since < self.config.expires_after:
                break
            if self._is_open(queued):
                expired.append(queued)
        delays = self._delays_of(expired)
        for queued in expired:
            self._search.remove(queued.entry)
            self.figures.count_wait(queued.kind, now - queued.since)
        return [(queued.ticket_id, delays[queued.kind].reason) for queued in expired]

    def reason(self, now: float) -> str | None:
        """Why the target is being missed. With no recent figures, the oldest ticket speaks for the queue."""
        oldest = next(filter(self._is_open, self._queued.values()), None)
        if self.figures.on_time is None and oldest and now - oldest.since > self.config.target_wait:
            return self._delays_of([oldest])[oldest.kind].reason
        return self.figures.reason

    def window(self, region: str) -> float:
        """The window that a new ticket gets, in points."""
        return self.tuners[region].window(self.config.target_wait)

    def propose(self, now: float) -> list[Proposal]:
        """Runs one round. Its work is bounded, so a long queue is gone through over several."""
        self.figures.advance(now)
        self._widen(now)
        firsts, late = self._next_tries(now), self._newly_late(now)
        deals = self._search.deal(queued.entry for queued in firsts)
        proposals, on_time = [], Counter[str]()
        for deal in deals:
            own = [self._by_turn[turn] for turn in sorted(entry.turn for entry in deal.entries)]
            if now - own[0].since < _REMATCH_AFTER * self.config.target_wait and _is_all_rematch(deal):
                for entry in deal.entries:
                    self._search.add(entry)
                continue
            proposals.append(Proposal(lobby := self._search.lobby_of(deal), [one.ticket_id for one in own]))
            if not deal.bridge:
                self.figures.count_lobby(max(lobby.chances))
            for queued in own:
                self.figures.count_placed(queued.kind, now - queued.since, now)
                on_time[queued.region] += now - queued.since <= self.config.target_wait
        self._tried.extend(filter(self._is_open, firsts))
        self._tune(now, on_time, late)
        return proposals

    def _widen(self, now: float) -> None:
        windows = {region: self.window(region) for region in self.tuners}
        doublings = self._doublings / self.config.target_wait
        for queued in self._queued.values():
            grown = (now - queued.since) * doublings
            queued.entry.window = windows[queued.region] * 2 ** (
                grown if grown < _MOST_DOUBLINGS else _MOST_DOUBLINGS
            )

    def _next_tries(self, now: float) -> list[_Queued]:
        """New tickets, and those that have gone longest without a try."""
        passed, self._at = max(0.0, now - self._at), now
        share = _TRIES_IN_TARGET * passed / self.config.target_wait
        again = min(max(_FEWEST_TRIES, share * len(self._queued)), _MOST_TRIES)
        firsts: dict[_Queued, None] = {}
        for waiting, most in ((self._tried, again), (self._untried, again + _MOST_TRIES)):
            while waiting and len(firsts) < most:
                if self._is_open(queued := waiting.popleft()):
                    firsts[queued] = None
        return sorted(firsts, key=lambda queued: queued.entry.turn)

    def _newly_late(self, now: float) -> Counter[str]:
        """Counts by region the tickets that have just passed the target, and that a window could help."""
        due, late = [], Counter[str]()
        while self._not_due and now - self._not_due[0].since > self.config.target_wait:
            if self._is_open(queued := self._not_due.popleft()):
                due.append(queued)
        delays = self._delays_of(due)
        for queued in due:
            self.figures.count_late(delays[queued.kind].reason)
            late[queued.region] += delays[queued.kind].is_window
        return late

    def _delays_of(self, tickets: list[_Queued]) -> dict[Hashable, Delay]:
        """Why each kind of these tickets is late."""
        examples = {queued.kind: queued.entry for queued in tickets}
        return {
            kind: delay_of(entry, self._search.everyone, self._search.rules)
            for kind, entry in examples.items()
        }

    def _tune(self, now: float, on_time: Counter[str], late: Counter[str]) -> None:
        arrived, self._arrived = self._arrived, Counter()
        for region, tuner in self.tuners.items():
            tuner.advance(now, self.config.target_wait, arrived[region], on_time[region], late[region])
        if len(self.tuners) >= REGIONS:  # make room, by forgetting regions that nobody names any more
            named = {queued.region for queued in self._queued.values()}
            self.tuners = {
                region: tuner for region, tuner in self.tuners.items() if region in named or tuner.tickets > 1
            }


def _is_all_rematch(deal: Deal) -> bool:
    return len({entry for pair in deal.rematches() for entry in pair}) == len(deal.entries)
