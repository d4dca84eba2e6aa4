"""Carries the theory, whose outcomes are Gaussian scores, over to wins and losses in log-odds."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ladderline.pipeline.matchmaking import theory

_NODES = np.linspace(-8, 8, 801)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_MOST_ROUNDS = 200


def window_for(sorting: float, scale: float, players: float = 2) -> float:
    """A match of `players`, drawn evenly from this far either side of the first, has the sorting.

    `scale` is the spread of ratings.
    """
    return scale * math.sqrt(3 * players / (players - 1) * (1 - sorting))


@dataclass(frozen=True)
class Equilibrium:
    """A steady state of a win-or-loss ladder at its best gain and scale."""

    information: float  # h
    accuracy: float
    sorting: float
    step: float  # K*/h: the log-odds that a rating moves for a whole unit of surprise
    scale: float  # the standard deviation of ratings, in log-odds

    @property
    def match_quality(self) -> float:
        return self.sorting * self.accuracy**2


def _favourites_chance(spread: float, match_quality: float) -> np.ndarray:
    chance: np.ndarray = expit(np.abs(_NODES) * spread * math.sqrt(2 * (1 - match_quality)))
    return chance


def favourite_wins(spread: float, match_quality: float) -> float:
    """The share of matches won by the truly stronger player."""
    return float(_WEIGHTS @ _favourites_chance(spread, match_quality))


def information(spread: float, match_quality: float) -> float:
    """What one result tells about the gap in skill: the mean of p(1 − p) over the matches played (h)."""
    chance = _favourites_chance(spread, match_quality)
    return float(_WEIGHTS @ (chance * (1 - chance)))


def _settle(spread: float, persistence: float, sorting_at: Callable[[float], float]) -> Equilibrium:
    known, before = 0.25, math.inf
    for _ in range(_MOST_ROUNDS):
        noise = 1 / (spread**2 * known)
        accuracy = theory.ceiling(persistence, noise)
        sorting = sorting_at(accuracy)
        if abs(known - before) < 1e-12:
            break
        known, before = information(spread, sorting * accuracy**2), known
    return Equilibrium(
        known, accuracy, sorting, theory.optimal_gain(accuracy, noise) / known, spread * accuracy
    )


def best_equilibrium(spread: float, persistence: float, sort_cost: float) -> Equilibrium:
    """The joint fixed point of h, r∞ and η*."""
    return _settle(spread, persistence, lambda accuracy: theory.optimal_sorting(accuracy, sort_cost))


def equilibrium_at(spread: float, persistence: float, sorting: float) -> Equilibrium:
    """The fixed point of h and r∞ at a given sorting."""
    return _settle(spread, persistence, lambda _accuracy: sorting)


def predicted_accuracy(
    spread: float, persistence: float, sorting: float, step: float, scale: float | None, periods: int
) -> float:
    """Mean accuracy over the second half of an Elo run that starts from the equilibrium.

    With no `scale`, the ratings keep the spread that the updates give them.
    """
    start = equilibrium_at(spread, persistence, sorting)
    accuracy, width, path = start.accuracy, start.accuracy, []
    for _ in range(periods):
        known = information(spread, sorting * accuracy**2)
        gain, noise = step * known, 1 / (spread**2 * known)
        held = width if scale is None else scale / spread
        width = math.sqrt(theory.updated_variance(accuracy, gain, sorting, held, noise))
        accuracy = theory.transition(accuracy, gain, sorting, held, persistence, noise)
        path.append(accuracy)
    return float(np.mean(path[periods // 2 :]))
