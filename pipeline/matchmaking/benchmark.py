"""Compares policies on simulated win-or-loss ladders like the one estimated.

They play duels, each of which stands for as many of the ladder's own matches as tell as much.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from ladderline.pipeline.matchmaking import particles, theory
from ladderline.pipeline.matchmaking.advice import elo_k_a_step, fitted_equilibrium, planning_drift
from ladderline.pipeline.matchmaking.outcomes import equilibrium_at, predicted_accuracy
from ladderline.pipeline.matchmaking.particles import ELO, FILTER, Rules
from ladderline.schemas.policy import Arm, ArmName, Estimates, Gain, Interval

SEEDS = 8
TIGHT = 0.98
_PLAYERS = (4, 1_000)  # beyond 1,000, more players only narrow the intervals
_PERIODS = (200, 1_200)
_TIGHTEST = 0.999


def _interval(values: NDArray[np.float64]) -> Interval:
    mean = float(values.mean())
    reach = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1)) / math.sqrt(len(values))
    return Interval(mean, mean - reach, mean + reach)


def _policies(estimates: Estimates, sorting: float) -> dict[ArmName, Rules]:
    spread, persistence = estimates.skill_spread, math.exp(-planning_drift(estimates))

    def plain(update: int, asked: float, elo_k: float) -> Rules:
        return Rules(update, persistence, asked, elo_k / elo_k_a_step(estimates), spread=spread)

    def tuned(asked: float) -> Rules:
        best = equilibrium_at(spread, persistence, asked)
        return Rules(ELO, persistence, asked, best.step, best.scale, spread)

    return {
        "in_use": plain(ELO, min(max(estimates.sorting, 0.0), _TIGHTEST), estimates.elo_k),
        "recommended": tuned(sorting),
        "random": tuned(0.0),
        "tight": tuned(TIGHT),
        "elo_32": plain(ELO, sorting, 32.0),
        "filter": plain(FILTER, sorting, 0.0),
    }


def _play(rules: Rules, players: int, periods: int, seed: int) -> tuple[float, float]:
    """Mean accuracy and sorting over the second half of a run that starts near its steady state."""
    rng = particles.generator(seed)
    start = equilibrium_at(rules.spread, rules.persistence, rules.sorting)
    skill, rating = particles.population(players, start.accuracy, rng)
    path = particles.simulate(skill * rules.spread, rating * start.scale, rules, periods, rng)
    return float(path.accuracy[periods // 2 :].mean()), float(path.sorting[periods // 2 :].mean())


def _predict(rules: Rules, sorting: float, periods: int) -> float:
    if rules.update == FILTER:
        return equilibrium_at(rules.spread, rules.persistence, sorting).accuracy
    return predicted_accuracy(
        rules.spread, rules.persistence, sorting, rules.gain, rules.scale or None, periods
    )


def compare_policies(estimates: Estimates, sorting: float, sort_cost: float) -> tuple[list[Arm], Gain]:
    """Every arm runs on the same seeds, so that the gains are paired differences."""
    players = int(np.clip(round(estimates.population), *_PLAYERS))
    best = fitted_equilibrium(estimates, sort_cost)
    # A rating forgets in about 1/K* periods. Four of those are dropped, and four are measured.
    periods = int(np.clip(8 / (best.step * best.information), *_PERIODS))
    arms, welfare = [], {}
    for name, rules in _policies(estimates, sorting).items():
        accuracy, achieved = np.array([_play(rules, players, periods, seed) for seed in range(SEEDS)]).T
        quality = achieved * accuracy**2
        cost = np.array([theory.sorting_cost(value, sort_cost) for value in achieved])
        welfare[name] = quality - cost
        mean_sorting = float(achieved.mean())
        predicted = _predict(rules, max(mean_sorting, 0.0), periods)
        arms.append(
            Arm(
                name=name,
                sorting_asked=rules.sorting,
                sorting=mean_sorting,
                elo_k=None if rules.update == FILTER else elo_k_a_step(estimates) * rules.gain,
                accuracy=_interval(accuracy),
                match_quality=_interval(quality),
                sorting_cost=_interval(cost),
                welfare=_interval(welfare[name]),
                predicted_accuracy=predicted,
                predicted_welfare=theory.welfare(predicted, mean_sorting, sort_cost),
            )
        )
    return arms, Gain(
        over_in_use=_interval(welfare["recommended"] - welfare["in_use"]),
        over_elo_32=_interval(welfare["recommended"] - welfare["elo_32"]),
    )
