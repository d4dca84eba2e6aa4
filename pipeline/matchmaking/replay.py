"""Plays recorded matches again, through the estimator's Gaussian filter or through plain Elo."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.matchmaking.particles import filter_match
from ladderline.pipeline.matchmaking.recent import Matches
from ladderline.pipeline.rating.units import POINTS

_SUREST = 1e-12
_FETCHED = 128
_ELO_K_RANGE = (1.0, 400.0)


class _Results(NamedTuple):
    a: NDArray[np.int64]
    b: NDArray[np.int64]
    outcome: NDArray[np.float64]
    warm_up: int  # matches that are learned from but not scored


class _Beliefs(NamedTuple):
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]
    seen: NDArray[np.float64]  # the player's last match, or -1


class Trace(NamedTuple):
    """What the filter believed before each scored appearance, in the order of `Matches.in_order`."""

    mean: NDArray[np.float64]
    variance: NDArray[np.float64]


@inlined
def _loss(chance: float, outcome: float) -> float:
    chance = min(max(chance, _SUREST), 1 - _SUREST)
    if outcome == 0.5:
        return -math.log(chance * (1 - chance)) / 2
    return -math.log(outcome * chance + (1 - outcome) * (1 - chance))


@inlined
def _age(beliefs: _Beliefs, player: int, row: int, prior: float, drift_a_match: float) -> None:
    if beliefs.seen[player] >= 0:
        kept = math.exp(-drift_a_match * (row - beliefs.seen[player]))
        beliefs.mean[player] *= kept
        beliefs.variance[player] = prior + (beliefs.variance[player] - prior) * kept**2
    beliefs.seen[player] = row


@inlined
def _fetch(results: _Results, beliefs: _Beliefs, start: int) -> float:
    """Reads the next matches' players, so that their cache misses overlap. The result is 0.

    On a large ladder, waiting for them one match at a time takes longer than the maths.
    """
    total = 0.0
    for row in range(start, min(start + _FETCHED, len(results.a))):
        a, b = results.a[row], results.b[row]
        total += beliefs.mean[a] + beliefs.seen[a] + beliefs.mean[b] + beliefs.seen[b]
    return 0.0 * total


@kernel
def _filter(results: _Results, beliefs: _Beliefs, prior: float, drift_a_match: float, trace: Trace) -> float:
    total = 0.0
    for row in range(len(results.a)):
        if row % _FETCHED == 0:
            total += _fetch(results, beliefs, row)
        a, b, scored = results.a[row], results.b[row], row - results.warm_up
        _age(beliefs, a, row, prior, drift_a_match)
        _age(beliefs, b, row, prior, drift_a_match)
        if scored >= 0 and len(trace.mean):
            trace.mean[2 * scored], trace.variance[2 * scored] = beliefs.mean[a], beliefs.variance[a]
            trace.mean[2 * scored + 1], trace.variance[2 * scored + 1] = beliefs.mean[b], beliefs.variance[b]
        chance = filter_match(beliefs.mean, beliefs.variance, a, b, results.outcome[row])
        if scored >= 0:
            total += _loss(chance, results.outcome[row])
    return total


@kernel
def _elo(results: _Results, rating: NDArray[np.float64], step: float) -> float:
    total = 0.0
    for row in range(len(results.a)):
        a, b, outcome = results.a[row], results.b[row], results.outcome[row]
        chance = 1 / (1 + math.exp(rating[b] - rating[a]))
        rating[a] += step * (outcome - chance)
        rating[b] -= step * (outcome - chance)
        if row >= results.warm_up:
            total += _loss(chance, outcome)
    return total


class Replay:
    """The last `scored` matches, predicted one at a time after a warm-up on those before them.

    If `seeded`, players start from the ladder's own skills, which stand in for the matches not read.
    """

    def __init__(self, matches: Matches, scored: int, population: float, seeded: bool) -> None:
        self._results = _Results(
            np.ascontiguousarray(matches.a, np.int64),
            np.ascontiguousarray(matches.b, np.int64),
            np.ascontiguousarray(matches.outcome, np.float64),
            len(matches) - scored,
        )
        self._scored = scored
        self._periods_a_match = 2 / population
        self._seeds = np.zeros(len(matches.players))
        self.seed_spread = 0.0
        if seeded:
            present = matches.appearances() > 0
            self._seeds = matches.first_skills()
            self._seeds -= self._seeds[present].mean()
            self.seed_spread = float(self._seeds[present].std())

    def _run(self, spread: float, drift: float, seed_accuracy: float, trace: Trace) -> float:
        stretch = seed_accuracy * spread / self.seed_spread if self.seed_spread else 0.0
        # A player's fields lie side by side, to be fetched together.
        beliefs = _Beliefs(*np.empty((len(self._seeds), len(_Beliefs._fields))).T)
        beliefs.mean[:] = self._seeds * stretch
        beliefs.variance[:] = spread**2 * (1 - seed_accuracy**2)
        beliefs.seen[:] = -1
        return _filter(self._results, beliefs, spread**2, drift * self._periods_a_match, trace)

    def loss(self, spread: float, drift: float, seed_accuracy: float = 0.0) -> float:
        """The filter's negative log likelihood."""
        return self._run(spread, drift, seed_accuracy, Trace(np.empty(0), np.empty(0)))

    def trace(self, spread: float, drift: float, seed_accuracy: float = 0.0) -> Trace:
        trace = Trace(np.empty(2 * self._scored), np.empty(2 * self._scored))
        self._run(spread, drift, seed_accuracy, trace)
        return trace

    def best_elo_k(self) -> float:
        """The K with which plain Elo has the least log loss."""
        best = minimize_scalar(
            lambda log_k: _elo(self._results, self._seeds.copy(), math.exp(log_k) / POINTS),
            bounds=np.log(_ELO_K_RANGE),
            options={"xatol": 0.01},
        )
        return math.exp(best.x)
