"""The matches that a solve weighs, packed so that a pass over them is short and has no exponentials."""

import math

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.laplacian import EDGE
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.tables import Row, Rows, Table, View
from ladderline.pipeline.rating.units import NEVER

HALF_LIVES_KEPT = 10

# A match, from the side of its edge's player `a`. `odds` is exp|x| with the sign of x, which unlike exp(x)
# rounds alike whichever player that is.
GAME = np.dtype([("odds", "f4"), ("weight", "f4"), ("edge", "u4"), ("half_points", "u1")])

_LARGEST_OFFSET = 80.0  # keeps the odds finite at single precision
_SLOT_BITS = 18


class Evidence:
    """Follows a history that only grows, so that a run of solves packs each match about once.

    A game's weight as of the latest `update` is its stored weight times `fading`.
    """

    def __init__(self, half_life: float) -> None:
        self._half_life = half_life * DAY
        self._oldest = 0  # every match before this row is too old
        self._restart(NEVER)

    def _restart(self, clock: int) -> None:
        self._packed_at, self._first, self.fading = clock, self._oldest, 1.0
        self._games, self._edges = Table(np.zeros(0, GAME)), Table(np.zeros(0, EDGE))
        self._slots = np.zeros(1 << _SLOT_BITS, np.uint32)

    @property
    def games(self) -> Rows:
        return self._games.rows[self._oldest - self._first :]

    @property
    def edges(self) -> Rows:
        """About one for each pair that has met. Their weights are the fit's to use."""
        return self._edges.rows

    def update(self, matches: Rows, appearances: Rows, clock: int) -> None:
        horizon = earlier(clock, HALF_LIVES_KEPT * self._half_life)
        self._oldest = first_since(matches, self._oldest, horizon)
        # Packing afresh drops the pairs that no longer meet, and keeps the weights within range.
        if clock - self._packed_at > self._half_life:
            self._restart(clock)
        self.fading = 0.5 ** ((clock - self._packed_at) / self._half_life)
        start = self._first + len(self._games)
        self._edges.reserve(len(matches) - start)
        games = self._games.add(len(matches) - start)
        _pack(matches[start:], appearances[2 * start :], games, self._edges.view, self._slots)
        _weigh(matches[start:], games, self._packed_at, self._half_life)
        _expire(matches[self._oldest :], self.games, horizon)


def earlier(clock: int, microseconds: float) -> int:
    return max(clock - round(microseconds), NEVER)


@kernel
def first_since(matches: Rows, start: int, time: int) -> int:
    """The first row from `start` on that was played at or after `time`. Later rows may be older."""
    while start < len(matches) and matches[start].played_at < time:
        start += 1
    return start


@inlined
def weight_at(match: Row, clock: int, half_life: float) -> float:
    """W, halved for every `half_life` microseconds from the match to `clock`."""
    if match.status & UNCOUNTED:
        return 0.0
    halvings = (clock - match.played_at) / half_life
    return np.float64(match.weight) * match.importance * math.exp(-math.log(2.0) * halvings)  # type: ignore[no-any-return]


@inlined
def _edge_of(edges: View, slots: NDArray[np.uint32], a: int, b: int) -> int:
    """A pair whose slot another has taken gets a second edge, which costs time and changes no sum."""
    key = np.uint64(a) << np.uint64(32) | np.uint64(b)
    slot = key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _SLOT_BITS)
    tally, known = edges.tally[0], edges.rows[slots[slot]]
    if not tally.rows or known.a != a or known.b != b:
        slots[slot] = tally.rows
        edges.rows[tally.rows].a, edges.rows[tally.rows].b = a, b
        tally.rows += 1
    return slots[slot]  # type: ignore[no-any-return]


@kernel
def _pack(matches: Rows, appearances: Rows, games: Rows, edges: View, slots: NDArray[np.uint32]) -> None:
    for row, game in enumerate(games):
        turned = appearances[2 * row].player > appearances[2 * row + 1].player
        a, b = appearances[2 * row + turned], appearances[2 * row + 1 - turned]
        game.edge, game.half_points = _edge_of(edges, slots, a.player, b.player), a.half_points
        offset = (1.0 - 2.0 * turned) * matches[row].offset
        game.odds = math.copysign(math.exp(min(abs(offset), _LARGEST_OFFSET)), offset)


@kernel
def _weigh(matches: Rows, games: Rows, clock: int, half_life: float) -> None:
    for row, game in enumerate(games):
        game.weight = weight_at(matches[row], clock, half_life)


@kernel
def _expire(matches: Rows, games: Rows, horizon: int) -> None:
    for row, game in enumerate(games):
        if matches[row].played_at < horizon:
            game.weight = 0.0
