"""The weighted Bradley–Terry fit: the strengths z at which the matches' pull g equals κ·(z − prior)."""

import math
from typing import NamedTuple

import numpy as np

from pipeline.compiled import allocating_kernel, inlined
from pipeline.rating.evidence import Evidence
from pipeline.rating.laplacian import NotConvergedError, Vector, solve_tethered, sum_degrees
from pipeline.rating.tables import Rows

# No strength is further from the exact one than the largest unbalanced pull over κ. This bounds that ratio.
TOLERANCE = 1e-7
MOST_STEPS = 1_000
_BOLD_STEPS = 15
_ROUNDING = 1e-12  # of a pull, for each unit of curvature
_LARGEST_EXPONENT = 500.0


class Fit(NamedTuple):
    strength: Vector  # z
    curvature: Vector  # H, without the prior's
    steps: int


def fit(evidence: Evidence, prior: Vector, prior_strength: float, start: Vector) -> Fit:
    """Takes Newton steps from `start`. Raises NotConvergedError rather than return a doubtful answer."""
    # Dividing κ by the fading is the same as multiplying every weight by it.
    tether = prior_strength / evidence.fading
    strength = start.copy()
    curvature, steps = _newton(evidence.games, evidence.edges, prior, tether, strength, MOST_STEPS)
    if steps > MOST_STEPS:
        raise NotConvergedError(f"the fit did not converge in {MOST_STEPS:,} steps")
    return Fit(strength, curvature * evidence.fading, steps)


@inlined
def _add_pulls(games: Rows, edges: Rows, odds: Vector, pull: Vector) -> None:
    """Adds the gradient to `pull`, and sets each edge's weight to its curvature. `odds` is exp(z)."""
    for edge in edges:
        edge.weight = 0.0
    for game in games:
        edge = edges[game.edge]
        a, b = edge.a, edge.b
        for_a, for_b = odds[a] * game.odds, odds[b]
        share = 1 / (for_a + for_b)
        wins, loses, outcome = for_a * share, for_b * share, 0.5 * game.half_points
        surprise = game.weight * (outcome * loses - (1 - outcome) * wins)  # y − p, which here cannot cancel
        edge.weight += game.weight * wins * loses
        pull[a] += surprise
        pull[b] -= surprise


@inlined
def _take_step(strength: Vector, step: Vector, bold: bool) -> None:
    """Moves no one by more than 1.

    A bold step clips each player alone, which is quick. The other kind shortens the whole step to a length
    at which a logistic loss is sure to fall, so the fit cannot cycle.
    """
    share = 1.0
    if not bold:
        longest = 1e-300
        for move in step:
            longest = max(longest, abs(move))
        share = min(1.0, math.log1p(2 * longest) / 2) / longest
    for player, move in enumerate(step):
        strength[player] += min(max(share * move, -1.0), 1.0)


@allocating_kernel
def _newton(
    games: Rows, edges: Rows, prior: Vector, tether: float, strength: Vector, most_steps: int
) -> tuple[Vector, int]:
    """Moves `strength` to the fit. Returns the curvature, and the steps taken or else one too many."""
    count = len(prior)
    odds, pull, curvature, tethers = np.empty(count), np.empty(count), np.empty(count), np.full(count, tether)
    enough = TOLERANCE * tether
    for steps in range(most_steps + 1):
        for player, z in enumerate(strength):
            odds[player] = math.exp(min(max(z, -_LARGEST_EXPONENT), _LARGEST_EXPONENT))
            pull[player] = tether * (prior[player] - z)
        _add_pulls(games, edges, odds, pull)
        sum_degrees(edges, curvature)
        unbalanced, largest = 0, 0.0
        for player in range(count):
            unbalanced += not abs(pull[player]) <= enough + _ROUNDING * curvature[player]
            largest = max(largest, abs(pull[player]))
        if not unbalanced:
            return curvature, steps
        # Far from the answer, a rough step does as well as an exact one.
        slack = max(largest * min(0.03, largest / tether), enough / 2)
        step, _ = solve_tethered(edges, curvature, tethers, pull, slack)
        _take_step(strength, step, steps < _BOLD_STEPS)
    return curvature, most_steps + 1
