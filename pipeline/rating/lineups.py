"""The one way from a stored match to its players, whatever its shape.

A match's appearances are consecutive, side after side, and follow those of the match before it.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.history import spans
from ladderline.pipeline.rating.tables import Row, Rows

LOSS, DRAW, WIN = range(3)


@njit(inline="always")  # type: ignore[untyped-decorator]  # a kernel cannot return a slice
def lineup_of(match: Row, appearances: Rows) -> Rows:
    """Inside a kernel: the match's appearances."""
    return appearances[match.first : match.first + match.participants]


def lineups_of(matches: Rows) -> NDArray[np.int64]:
    """The numbers of the matches' appearances, end to end."""
    return spans(matches["first"], matches["participants"])


def appearance_range(matches: Rows) -> tuple[int, int]:
    """Where the appearances of consecutive matches start and end."""
    if not len(matches):
        return 0, 0
    return int(matches["first"][0]), int(matches["first"][-1]) + int(matches["participants"][-1])


@inlined
def pair_weight(sides: int) -> float:
    """ω: what each pair of sides counts for. A full ranking tells a side under three duels' worth."""
    return 3 / (sides + 1)


@inlined
def result_of(match: Row, own: Row) -> float:
    """y: the share of the other sides that the player beat, where a tie is half. A leaver beat none."""
    return 0.0 if own.left else own.half_points / (2 * (match.sides - 1))  # type: ignore[no-any-return]


@inlined
def outcome_of(match: Row, own: Row) -> int:
    """A sole first place is a win, and a shared one a draw."""
    if own.left or own.rank > 1:
        return LOSS
    return WIN if own.half_points == 2 * (match.sides - 1) else DRAW


def results_of(appearances: Rows, sides: NDArray[Any]) -> NDArray[np.float64]:
    """`result_of` each appearance, given how many sides its match has."""
    return np.where(appearances["left"], 0.0, appearances["half_points"] / (2.0 * (sides - 1)))


def outcomes_of(appearances: Rows, sides: NDArray[Any]) -> NDArray[np.int64]:
    """`outcome_of` each appearance, given how many sides its match has."""
    first = (appearances["rank"] == 1) & ~appearances["left"]
    return np.asarray(first * (DRAW + (results_of(appearances, sides) == 1)))
