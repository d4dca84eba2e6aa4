"""Log-odds, in which the model works, and points, in which people read it."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.history import DAY

ORIGIN = 1500.0
POINTS = 173.718  # points in one unit of log-odds: 400 points are odds of 10 to 1
NEVER = -(2**62)  # the clock of something that has not yet been updated
_LN_2, _ROUNDER = math.log(2), 1.5 * 2**52

Number = TypeVar("Number", float, NDArray[np.float64])


def to_points(log_odds: Number) -> Number:
    return ORIGIN + POINTS * log_odds


def to_log_odds(points: Number) -> Number:
    return (points - ORIGIN) / POINTS


@inlined
def logistic(x: float) -> float:
    return 1.0 / (1.0 + math.exp(-x))


@inlined
def lean_of(log_odds: float) -> float:
    """σ(x) − ½, in a form that changes only its sign, to the last bit, when the sides swap.

    A call to `exp` would keep a loop from taking several at once. So this splits off a power of two, and
    takes the rest by the Padé approximant of order 6, which is good to 1e-15.
    """
    size = min(abs(log_odds), 40.0)
    shifted = size * (1 / _LN_2) + _ROUNDER  # whose last bits are the nearest whole number
    rest = size - (shifted - _ROUNDER) * _LN_2
    square = rest * rest
    even = (1 + square * (5 / 44)) + square * square * (1 / 792 + square * (1 / 665_280))
    odd = rest * (1 / 2 + square * (1 / 66) + square * square * (1 / 15_840))
    halves = np.int64((1_023 - np.float64(shifted).view(np.int64)) << 52).view(np.float64)
    likely, unlikely = even + odd, halves * (even - odd)
    return math.copysign(0.5 * (likely - unlikely) / (likely + unlikely), log_odds)


@inlined
def days_since(clock: int, now: int) -> float:
    """0 the first time, and 0 for a late match."""
    return 0.0 if clock == NEVER or now <= clock else (now - clock) * (1 / DAY)


@inlined
def halved(days: float, half_life: float) -> float:
    """The share that is left after `days`."""
    return math.exp(days * (-_LN_2 / half_life)) if days > 0 else 1.0
