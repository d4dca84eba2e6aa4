"""Turns the estimates into a search window, a K factor and a rating spread."""

import math

from ladderline.pipeline.matchmaking import theory
from ladderline.pipeline.matchmaking.outcomes import Equilibrium, best_equilibrium, favourite_wins, window_for
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.policy import Estimates, Recommendation, TradeOff

SORT_COSTS = (0.0025, 0.01, 0.04, 0.1, 0.25, 0.5)


def planning_drift(estimates: Estimates) -> float:
    """The drift in a period of the theory, in which each player plays a duel's worth of matches.

    One that is not yet known is not taken for none, which would advise K = 0.
    """
    return max(estimates.drift, estimates.standard_errors.drift) / estimates.duels_a_match


def elo_k_a_step(estimates: Estimates) -> float:
    """The K on this ladder that matches a duel's step of one unit of log-odds."""
    return POINTS * estimates.duels_a_match * math.sqrt(estimates.team_size)


def window_at(estimates: Estimates, sorting: float, spread: float | None = None) -> float:
    """The window that gives this ladder's matches a sorting, at a spread of ratings or else today's."""
    spread = estimates.rating_spread if spread is None else spread
    return window_for(sorting, spread, estimates.team_size * estimates.sides)


def fitted_equilibrium(estimates: Estimates, sort_cost: float) -> Equilibrium:
    return best_equilibrium(estimates.skill_spread, math.exp(-planning_drift(estimates)), sort_cost)


def _pool_equilibrium(estimates: Estimates, sort_cost: float) -> Equilibrium:
    """The steady state of those who really play, whose skills move as far over a spread of their own."""
    drift = planning_drift(estimates) * (estimates.skill_spread / estimates.pool_spread) ** 2
    return best_equilibrium(estimates.pool_spread, math.exp(-drift), sort_cost)


def recommend(estimates: Estimates, sort_cost: float, replay_elo_k: float) -> Recommendation:
    pool = _pool_equilibrium(estimates, sort_cost)
    return Recommendation(
        sorting=pool.sorting,
        window=window_at(estimates, pool.sorting, POINTS * pool.scale),
        ladder_window=window_at(estimates, pool.sorting),
        elo_k=elo_k_a_step(estimates) * fitted_equilibrium(estimates, sort_cost).step,
        replay_elo_k=replay_elo_k,
        spread=POINTS * pool.scale,
        accuracy=pool.accuracy,
    )


def trade_off(estimates: Estimates, sort_cost: float) -> list[TradeOff]:
    """The advice across the range of sorting costs, the ladder's own among them."""
    pools = {cost: _pool_equilibrium(estimates, cost) for cost in sorted({*SORT_COSTS, sort_cost})}
    return [
        TradeOff(
            sort_cost=cost,
            sorting=pool.sorting,
            window=window_at(estimates, pool.sorting, POINTS * pool.scale),
            match_quality=pool.match_quality,
            favourite_wins=favourite_wins(estimates.pool_spread, pool.match_quality),
            wait=theory.waiting(pool.sorting),
            ladder_window=window_at(estimates, pool.sorting),
        )
        for cost, pool in pools.items()
    ]
