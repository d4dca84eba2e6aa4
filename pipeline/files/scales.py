"""Other systems' ratings in points, such that the ladder predicts what they would."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.options import SYSTEMS

_MIDDLE = 1500.0
_POINTS = 400 / math.log(10)  # in one unit of log-odds, as in Elo and Glicko
_BETA = 25 / 6  # the noise of a performance, by default, in TrueSkill and openskill
_LOGISTIC_PER_NORMAL = 1.702  # keeps the two curves within 0.01 of each other (Haley, 1952)


class Scale(NamedTuple):
    middle: float
    points: float  # in one unit of rating
    deviation: float  # points in one unit of deviation

    def rating(self, given: NDArray[np.float64]) -> NDArray[np.float64]:
        return given if self is POINTS_AS_THEY_ARE else _MIDDLE + self.points * (given - self.middle)


POINTS_AS_THEY_ARE = Scale(_MIDDLE, 1, 1)
_GLICKO2_INNER = Scale(0, _POINTS, _POINTS)  # its μ and φ
# They predict Φ(Δμ / √(2β² + Σσ²)), and the ladder logistic(Δ / √(1 + π·ΣV/8)).
_GAUSSIAN = Scale(
    25, *(_POINTS * k / (math.sqrt(2) * _BETA) for k in (_LOGISTIC_PER_NORMAL, math.sqrt(8 / math.pi)))
)


def scale_of(system: str | None, ratings: NDArray[np.float64]) -> Scale:
    if system in ("trueskill", "openskill"):
        return _GAUSSIAN
    return _GLICKO2_INNER if system == "glicko2" and (np.abs(ratings) < 10).all() else POINTS_AS_THEY_ARE


def doubt_about(points: Sequence[float], system: str | None) -> str:
    """Why these ratings, once read, do not look like points, if they do not."""
    middle = float(np.median(points)) if points else _MIDDLE
    if 200 <= middle <= 4_000:
        return ""
    seen = f"the middle rating is {middle:,.0f} points, and a ladder's is about {_MIDDLE:,.0f}"
    if system:
        return f"{seen}; check that --from {system} is right, and that it had its default scale"
    likely = (
        "glicko2"
        if abs(middle) < 5
        else "trueskill or --from openskill"
        if 0 < middle < 200
        else "|".join(SYSTEMS)
    )
    return f"{seen}; if they are on another scale, give --from {likely}"
