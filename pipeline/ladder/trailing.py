"""A replay beside a ladder, which can stop anywhere and go on later.

No solve steers it, so its state depends on the history alone. One that is kept is therefore only a cache:
it changes how long a correction takes, and never what comes of it.
"""

import copy

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.history import DAY, starts_of
from ladderline.pipeline.ladder.documents import Turn
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.order import in_rating_order
from ladderline.pipeline.ladder.replay import take_turn, turn_places
from ladderline.pipeline.rating import engine
from ladderline.pipeline.rating.engine import Record
from ladderline.pipeline.rating.layouts import SWAP_UNIT, UNCOUNTED
from ladderline.pipeline.rating.lineups import lineup_of, lineups_of
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import Rows, bytes_of, take

# From this many matches, a ladder keeps a replay and postpones voids and bans. Its messages depend on it.
LONG = 50_000
# A kept replay stays this far behind the ladder: a time, within two counts of matches.
BEHIND, FEWEST_BEHIND, MOST_BEHIND = 3 * DAY // 2, 2_000, 500_000
STEP = 16_000  # matches, which take a few hundredths of a second

LEARNT_TABLES = ("pairs", "ladder_weights", "player_weights")
# What rating notes in a match and in its appearances, for solves and metrics to read.
_OF_MATCH, _OF_APPEARANCE = ("weight", "season"), ("expected", "offset", "weight", "swap")
# A correction nudges those of every later match. A long ladder stores them again if one is this far out.
# At a twentieth of it, one ban rewrites half of a history. No skill depends on what is stored there.
_SLIGHT = 0.02
_SEED = ("seed", "seed_shift", "seed_variance", "seed_matches")
_NO_ROWS = np.zeros(0, np.int64)


def is_long(ladder: Ladder) -> bool:
    return len(ladder.state.matches) >= LONG


class Replay:
    """`state` is the engine's after the first `place` matches of the rating order. It has no history.

    Only `revise` changes the ladder. Matches in `flipped` are taken to count if they do not, and the reverse.
    """

    def __init__(self, ladder: Ladder, flipped: NDArray[np.int64] = _NO_ROWS) -> None:
        self.state, self.place, self.flipped = State(ladder.notes.first_settings), 0, flipped
        self.state.margins_by_default = ladder.state.margins_by_default
        self.trailed_at = 0  # how many matches the ladder had when `trail` last found nothing to do
        resorted = ladder.notes.sorted_matches
        self._sorted = in_rating_order(ladder.state.matches.rows["played_at"][:resorted], resorted)
        self._turns: list[tuple[int, Turn]] = []
        self._turns_taken = self._audit = 0
        self._revisions: list[tuple[NDArray[np.int64], list[Rows], list[Rows]]] = []

    def copy(self) -> "Replay":
        other, tables = copy.copy(self), {}
        for name in ("ladder", "players", *LEARNT_TABLES):
            rows = getattr(self.state, name).rows
            tables[name] = bytes_of(rows).copy().reshape(-1).view(rows.dtype)
        other.state, other._revisions = State(self.state.settings, tables), []
        other.state.margins_by_default = self.state.margins_by_default
        return other

    def is_before(self, rows: NDArray[np.int64]) -> bool:
        """Whether it has yet to come to any of the matches."""
        early = rows[rows < max(self.place, len(self._sorted))]
        return bool(np.isin(early, self._sorted[self.place :]).all())

    def trail(self, ladder: Ladder, *, revising: bool, short_of: NDArray[np.int64] = _NO_ROWS) -> bool:
        """Takes a step toward the last day's matches, and says whether there are more to take."""
        matches, start = ladder.state.matches.rows, self.place
        furthest = min(start + STEP, len(matches) - FEWEST_BEHIND)
        rows = self._order(start, furthest)
        stops = matches["played_at"][rows] >= ladder.state.clock - BEHIND
        stops[: max(0, len(matches) - MOST_BEHIND - start)] = False
        stops |= np.isin(rows, short_of)
        self._rate_to(ladder, start + int(np.append(stops, True).argmax()), revising)
        if not (more := self.place == start + STEP):
            self.trailed_at = len(matches)
        return more

    def finish(self, ladder: Ladder, *, revising: bool) -> None:
        """Goes to the end of the history."""
        self._rate_to(ladder, len(ladder.state.matches), revising)
        self._take_turns()

    def revise(self, ladder: Ladder) -> None:
        """Stores in the history what it has found while `revising`."""
        matches, appearances = ladder.state.matches, ladder.state.appearances
        for rows, of_matches, of_appearances in self._revisions:
            seats = lineups_of(take(matches.rows, rows))
            for table, numbers, columns in (
                (matches, rows, zip(_OF_MATCH, of_matches, strict=True)),
                (appearances, seats, zip(_OF_APPEARANCE, of_appearances, strict=True)),
            ):
                for field, column in columns:
                    table.rows[field][numbers] = column
                table.touch(numbers)
        self._revisions = []

    def _order(self, start: int, stop: int) -> NDArray[np.int64]:
        arrived = np.arange(max(start, len(self._sorted)), stop)
        return np.concatenate([self._sorted[start : max(start, stop)], arrived])

    def _rate_to(self, ladder: Ladder, stop: int, revising: bool) -> None:
        self._follow(ladder)
        while self.place < stop:
            self._take_turns()
            next_turn = [place for place, _ in self._turns[self._turns_taken :][:1]]
            end = min([stop, self.place + STEP, *next_turn])
            self._rate(ladder, self._order(self.place, end), revising)
            self.place = end

    def _take_turns(self) -> None:
        while self._turns_taken < len(self._turns) and self._turns[self._turns_taken][0] <= self.place:
            take_turn(self.state, self._turns[self._turns_taken][1])
            self._turns_taken += 1

    def _follow(self, ladder: Ladder) -> None:
        """Takes in new turns, players and seeds. Only a command gives a seed, and only before a match."""
        if len(self._turns) < len(ladder.notes.turns):
            self._turns = turn_places(ladder)
        state, theirs = self.state, ladder.state.players.rows
        first = len(state.players) * (self._audit == len(ladder.audit))
        state.add_players(len(theirs) - len(state.players))
        players, self._audit = state.players.rows, len(ladder.audit)
        waiting = first + np.flatnonzero(
            ~np.isnan(theirs["seed"][first:]) & (players["matches"][first:] == 0)
        )
        if len(waiting):
            seeded = take(players, waiting)
            for field in _SEED:
                seeded[field] = theirs[field][waiting]
            state.start(seeded)
            players[waiting] = seeded

    def _rate(self, ladder: Ladder, rows: NDArray[np.int64], revising: bool) -> None:
        """On a copy of the matches, since the engine writes in them."""
        stored = engine.record_of(ladder.state)
        counts = stored.matches["status"][rows] & UNCOUNTED == 0
        if len(self.flipped):
            counts ^= np.isin(rows, self.flipped)
        rows = rows[counts]
        matches = take(stored.matches, rows)
        record = Record(matches, take(stored.appearances, lineups_of(matches)), stored.stats)
        matches["first"] = starts_of(matches["participants"])[:-1]
        engine.rate_again(self.state, np.arange(len(rows)), record)
        if revising:
            revised = np.empty(len(rows), np.bool_)
            _mark_revised(stored, rows, record, _SLIGHT * is_long(ladder), revised)
            matches = take(matches, np.flatnonzero(revised))
            seats = take(record.appearances, lineups_of(matches))
            of_matches = [matches[field].copy() for field in _OF_MATCH]
            self._revisions.append((rows[revised], of_matches, [seats[f].copy() for f in _OF_APPEARANCE]))


@kernel
def _mark_revised(
    stored: Record, rows: NDArray[np.int64], rated: Record, slight: float, revised: NDArray[np.bool_]
) -> None:
    for at, row in enumerate(rows):
        old, new = stored.matches[row], rated.matches[at]
        differs = old.season != new.season or abs(old.weight - new.weight) > slight
        were, are = lineup_of(old, stored.appearances), lineup_of(new, rated.appearances)
        for seat in range(len(were)):
            was, now = were[seat], are[seat]
            differs |= abs(was.expected - now.expected) > slight or abs(was.offset - now.offset) > slight
            differs |= abs(was.weight - now.weight) > slight or SWAP_UNIT * abs(was.swap - now.swap) > slight
            differs |= was.weight == 0 and now.weight != 0  # it had never been rated
        revised[at] = differs
