"""A ladder's matches as the simulator sees them, and which of them count as recent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY, spans, starts_of

TAIL = 4_000_000  # the most appearances that are ever looked at, which bounds the work
RECENT = 20_000  # matches
RECENT_A_PLAYER = 200  # appearances, or in teams as many as tell what that many duels would
_MOST_OPPONENTS = 8  # of one side; all the others together would tell only a quarter more

Numbers = NDArray[np.int64]
Vector = NDArray[np.float64]


class Pairs(NamedTuple):
    """Sides that are compared as duels, match after match."""

    starts: Numbers  # of each match's pairs
    a: Numbers  # sides, numbered through all the matches
    b: Numbers
    outcome: Vector  # side a's
    weight: Vector  # ω


@dataclass(frozen=True)
class Matches:
    """The end of a ladder's history, in the order rated. Skills are log-odds, from before each match."""

    players: Sequence[str]
    bots: Numbers  # places in `players`
    played_at: Numbers
    sizes: Numbers  # how many appearances each match has
    # The appearances, side after side.
    player: Numbers  # places in `players`
    side: NDArray[np.uint8]
    rank: NDArray[np.uint8]
    skill: Vector
    weight: Vector  # f: the player's coefficient in their side's strength
    skipped: int = 0  # earlier matches that are not here

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Numbers:
        return starts_of(self.sizes)

    @property
    def sides(self) -> Numbers:
        """How many sides each match has."""
        return self.side[self.starts[1:] - 1].astype(np.int64) + 1

    @property
    def mean_size(self) -> float:
        return len(self.player) / len(self) if len(self) else 2.0

    def duels_a_match(self) -> float:
        """The mean of f²·ω·(k − 1), which is 1/n in two teams of n, and under 3 in any free-for-all."""
        sides = self.sides
        return float(self.totals(self.weight**2) @ (3 * (sides - 1) / (sides + 1))) / len(self.player)

    def _cut(self, rows: Any, seats: Any, skipped: int) -> "Matches":
        own = {name: getattr(self, name)[seats] for name in ("player", "side", "rank", "skill", "weight")}
        return replace(self, played_at=self.played_at[rows], sizes=self.sizes[rows], skipped=skipped, **own)

    def take(self, rows: Numbers) -> "Matches":
        return self._cut(rows, spans(self.starts[rows], self.sizes[rows]), self.skipped)

    def last(self, count: int) -> "Matches":
        start = max(0, len(self) - count)
        return self._cut(slice(start, None), slice(self.starts[start], None), self.skipped + start)

    def appearances(self) -> Numbers:
        """Each player's number of appearances. Bots, who do not queue, are given none."""
        counts = np.bincount(self.player, minlength=len(self.players))
        counts[self.bots] = 0
        return counts

    def totals(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each match's sum of a value for each appearance."""
        return np.add.reduceat(values, self.starts[:-1])

    def have_any(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each match has one of the chosen players."""
        return np.logical_or.reduceat(chosen[self.player], self.starts[:-1])

    def side_numbers(self) -> Numbers:
        """Each appearance's side, numbered through all the matches."""
        return np.asarray(np.repeat(starts_of(self.sides)[:-1], self.sizes) + self.side)

    def strengths(self, values: NDArray[Any]) -> Vector:
        """Each side's weighted sum of a value for each appearance."""
        return np.bincount(self.side_numbers(), self.weight * values).astype(np.float64)

    def pairs(self) -> Pairs:
        """Every pair of sides, or in a large lobby, each side and its neighbours in a random circle."""
        sides = self.sides
        opponents = np.minimum(sides - 1, _MOST_OPPONENTS)
        counts, firsts = sides * opponents // 2, starts_of(sides)
        # Pair n of a match is between its side n mod k, and the side 1 + n div k further round.
        around, first = np.repeat(sides, counts), np.repeat(firsts[:-1], counts)
        step, at = np.divmod(spans(np.zeros_like(counts), counts), around)
        a, b = first + at, first + (at + step + 1) % around
        if (opponents < sides - 1).any():  # sides are often listed in the order that they finished
            circle = np.argsort(
                np.repeat(np.arange(len(self)), sides) + np.random.default_rng(0).random(firsts[-1]) / 2
            )
            a, b = circle[a], circle[b]
        rank = np.zeros(firsts[-1], np.int16)
        rank[self.side_numbers()] = self.rank
        outcome = (np.sign(rank[b] - rank[a]) + 1) / 2
        return Pairs(starts_of(counts), a, b, outcome, np.repeat(3 / (opponents + 2), counts))

    def opponents(self) -> Numbers:
        """For each appearance, one on another side of its match, drawn at random."""
        number = self.side_numbers()
        size = np.bincount(number)
        start, seats = np.repeat(self.starts[:-1], self.sizes), np.repeat(self.sizes, self.sizes)
        past_own = (
            starts_of(size)[number + 1] - start + np.random.default_rng(0).integers(seats - size[number])
        )
        return np.asarray(start + past_own % seats)

    def first_skills(self) -> Vector:
        """Each player's skill before their first match here, or 0 if they have none."""
        first = np.full(len(self.players), len(self.player))
        np.minimum.at(first, self.player, np.arange(len(self.player)))
        return np.append(self.skill, 0.0).take(first)

    def last_skills(self) -> Vector:
        """Each player's skill before their last match here, or 0 if they have none."""
        last = np.full(len(self.players), -1)
        np.maximum.at(last, self.player, np.arange(len(self.player)))
        return np.append(self.skill, 0.0).take(last)


def recent_count(matches: Matches, active_days: float) -> int:
    """How many of the latest matches to judge a ladder by: more for a ladder with more active players.

    It is a count because a span of time holds only a handful of matches in the off-season.
    """
    if len(matches) <= RECENT:
        return len(matches)
    lately = matches.played_at >= matches.played_at.max() - active_days * DAY
    active = np.count_nonzero(np.bincount(matches.player[np.repeat(lately, matches.sizes)]))
    wanted = RECENT_A_PLAYER * int(active) / matches.mean_size / min(1.0, matches.duels_a_match())
    return min(len(matches), max(RECENT, round(wanted)))


def effective_population(appearances: Numbers) -> float:
    """How many equally active players would meet each other as often as these do (N)."""
    counts = appearances.astype(np.float64)
    return float(counts.sum() ** 2 / (counts @ counts)) if counts.any() else 0.0
