"""Mending an island: which matches to play, and what their results say of its ratings."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit

from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.policy import Bridge, Offset

FEWEST_CROSSINGS = 20
_PRIOR_SPREAD = 4.0  # log-odds: it only keeps the offset finite when one group wins every match


def estimate_offset(lead: NDArray[np.float64], outcome: NDArray[np.float64]) -> Offset | None:
    """The most likely constant to add to a group's skills, from its leads in skill and its results."""
    if len(lead) < FEWEST_CROSSINGS:
        return None
    reach = float(np.abs(lead).max()) + 50
    offset = brentq(lambda at: (outcome - expit(lead + at)).sum() - at / _PRIOR_SPREAD**2, -reach, reach)
    chance = expit(lead + offset)
    error = 1 / math.sqrt(chance @ (1 - chance) + 1 / _PRIOR_SPREAD**2)
    return Offset(points=POINTS * offset, standard_error=POINTS * error, matches=len(lead))


def propose_bridges(island: Sequence[str], mainland: Sequence[str], count: int) -> list[Bridge]:
    """Pairs at equal percentiles of two groups, each given from its weakest player to its strongest."""
    count = min(count, len(island), len(mainland))
    shares = [(step + 0.5) / count for step in reversed(range(count))]
    return [
        Bridge(
            players=[group[int(share * len(group))] for group in (island, mainland)], percentile=100 * share
        )
        for share in shares
    ]
