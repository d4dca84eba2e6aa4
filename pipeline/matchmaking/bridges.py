"""Mending an island: which matches to play, and what their results say of its ratings."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit

from ladderline.pipeline.matchmaking.recent import Matches
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.policy import Bridge, Offset

FEWEST_CROSSINGS = 20
_PRIOR_SPREAD = 4.0  # log-odds: it only keeps the offset finite when one group wins every match


def estimate_offset(crossings: Matches, inside: NDArray[np.bool_]) -> Offset | None:
    """The most likely constant to add to the skills of the players `inside` a group."""
    if len(crossings) < FEWEST_CROSSINGS:
        return None
    pairs = crossings.pairs()
    lead, exposure = (
        strength[pairs.a] - strength[pairs.b]
        for strength in map(crossings.strengths, (crossings.skill, inside[crossings.player]))
    )
    weight, prior = pairs.weight * exposure, 1 / _PRIOR_SPREAD**2
    reach = float(np.abs(weight).sum()) / prior + 1  # past it the prior outweighs any results
    offset = brentq(
        lambda at: weight @ (pairs.outcome - expit(lead + at * exposure)) - at * prior, -reach, reach
    )
    chance = expit(lead + offset * exposure)
    error = 1 / math.sqrt((weight * exposure) @ (chance * (1 - chance)) + prior)
    return Offset(points=POINTS * offset, standard_error=POINTS * error, matches=len(crossings))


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
