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
    """σ(x) − ½, in a form that changes only its sign, to the last bit, when the sides swap."""
    return math.copysign(1 / (1 + math.exp(-abs(log_odds))) - 0.5, log_odds)


@inlined
def days_since(clock: int, now: int) -> float:
    """0 the first time, and 0 for a late match."""
    return 0.0 if clock == NEVER or now <= clock else (now - clock) / DAY


@inlined
def halved(days: float, half_life: float) -> float:
    """The share that is left after `days`."""
    return math.exp(-math.log(2.0) * days / half_life) if days > 0 else 1.0
