"""A ladder's matches as the simulator sees them, and which of them count as recent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY

TAIL = 2_000_000  # the most matches that are ever looked at, which bounds the work
RECENT = 20_000
RECENT_A_PLAYER = 100


@dataclass(frozen=True)
class Matches:
    """The end of a ladder's history, in the order rated. Skills are log-odds, from before each match."""

    players: Sequence[str]
    a: NDArray[np.int64]  # places in `players`
    b: NDArray[np.int64]
    outcome: NDArray[np.float64]  # side a's
    skill_a: NDArray[np.float64]
    skill_b: NDArray[np.float64]
    played_at: NDArray[np.int64]
    skipped: int = 0  # earlier matches that are not here

    def __len__(self) -> int:
        return len(self.a)

    def between(self, start: int, stop: int) -> "Matches":
        rows = slice(start, stop)
        return replace(
            self,
            a=self.a[rows],
            b=self.b[rows],
            outcome=self.outcome[rows],
            skill_a=self.skill_a[rows],
            skill_b=self.skill_b[rows],
            played_at=self.played_at[rows],
            skipped=self.skipped + start,
        )

    def last(self, count: int) -> "Matches":
        return self.between(max(0, len(self) - count), len(self))

    def appearances(self) -> NDArray[np.int64]:
        return np.bincount(self.a, minlength=len(self.players)) + np.bincount(
            self.b, minlength=len(self.players)
        )

    def in_order(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The player and the skill of each appearance: side a, then side b, of each match in turn."""
        return np.stack([self.a, self.b], 1).ravel(), np.stack([self.skill_a, self.skill_b], 1).ravel()

    def first_skills(self) -> NDArray[np.float64]:
        """Each player's skill before their first match here, or 0 if they have none."""
        player, skill = self.in_order()
        first = np.full(len(self.players), len(player))
        np.minimum.at(first, player, np.arange(len(player)))
        return np.append(skill, 0.0).take(first)

    def last_skills(self) -> NDArray[np.float64]:
        """Each player's skill before their last match here, or 0 if they have none."""
        player, skill = self.in_order()
        last = np.full(len(self.players), -1)
        np.maximum.at(last, player, np.arange(len(player)))
        return np.append(skill, 0.0).take(last)


def recent_count(matches: Matches, active_days: float) -> int:
    """How many of the latest matches to judge a ladder by: more for a ladder with more active players.

    It is a count because a span of time holds only a handful of matches in the off-season.
    """
    if len(matches) <= RECENT:
        return len(matches)
    lately = matches.played_at >= matches.played_at.max() - active_days * DAY
    active = np.zeros(len(matches.players), bool)
    active[matches.a[lately]] = active[matches.b[lately]] = True
    return min(len(matches), max(RECENT, RECENT_A_PLAYER * int(active.sum())))


def effective_population(appearances: NDArray[np.int64]) -> float:
    """How many equally active players would meet each other as often as these do (N)."""
    counts = appearances.astype(np.float64)
    return float(counts.sum() ** 2 / (counts @ counts))
