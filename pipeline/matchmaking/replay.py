"""Plays recorded matches again, through the estimator's Gaussian filter or through plain Elo."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.evaluation.scoring import log_losses
from ladderline.pipeline.history import starts_of
from ladderline.pipeline.matchmaking.recent import Matches, Numbers, Pairs, Vector
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.limits import PARTICIPANTS

_FETCHED = 128
_ELO_K_RANGE = (1.0, 400.0)


class _Results(NamedTuple):
    starts: Numbers  # of each match's appearances
    first_sides: Numbers
    player: Numbers
    side: NDArray[np.uint8]
    weight: Vector
    pairs: Pairs
    warm_up: int  # matches that are learned from but not scored


class _Beliefs(NamedTuple):
    mean: Vector
    variance: Vector
    seen: Vector  # the appearances before the player's last match, or -1


class _Sides(NamedTuple):
    """The sides of the match that is being played."""

    strength: Vector
    variance: Vector
    pull: Vector
    information: Vector


class _Learner(NamedTuple):
    prior: float = 0.0  # the variance of skill
    drift: float = 0.0  # for each appearance of anyone's
    elo_step: float = 0.0  # if set, it takes the place of the filter's own


class Trace(NamedTuple):
    """What the filter believed before each scored appearance."""

    mean: Vector
    variance: Vector


@inlined
def _age(beliefs: _Beliefs, player: int, now: int, learner: _Learner) -> None:
    if beliefs.seen[player] >= 0 and learner.drift:
        kept = math.exp(-learner.drift * (now - beliefs.seen[player]))
        beliefs.mean[player] *= kept
        beliefs.variance[player] = learner.prior + (beliefs.variance[player] - learner.prior) * kept**2
    beliefs.seen[player] = now


@inlined
def _fetch(results: _Results, beliefs: _Beliefs, row: int) -> float:
    """Reads the next matches' players, so that their cache misses overlap. The result is 0.

    On a large ladder, waiting for them one match at a time takes longer than the maths.
    """
    total = 0.0
    for seat in range(results.starts[row], results.starts[min(row + _FETCHED, len(results.starts) - 1)]):
        total += beliefs.mean[results.player[seat]] + beliefs.seen[results.player[seat]]
    return 0.0 * total


@inlined
def _compare(results: _Results, row: int, sides: _Sides, chances: Vector) -> None:
    pairs, first = results.pairs, results.first_sides[row]
    for pair in range(pairs.starts[row], pairs.starts[row + 1]):
        a, b = pairs.a[pair] - first, pairs.b[pair] - first
        shrink = 1 / math.sqrt(1 + math.pi * (sides.variance[a] + sides.variance[b]) / 8)
        chance = 1 / (1 + math.exp(-shrink * (sides.strength[a] - sides.strength[b])))
        pull = pairs.weight[pair] * shrink * (pairs.outcome[pair] - chance)
        information = pairs.weight[pair] * shrink**2 * chance * (1 - chance)
        sides.pull[a] += pull
        sides.pull[b] -= pull
        sides.information[a] += information
        sides.information[b] += information
        if row >= results.warm_up:
            chances[pair - pairs.starts[results.warm_up]] = chance


@inlined
def _learn(results: _Results, row: int, beliefs: _Beliefs, learner: _Learner, sides: _Sides) -> None:
    pairs, count = results.pairs, results.first_sides[row + 1] - results.first_sides[row]
    for seat in range(results.starts[row], results.starts[row + 1]):
        player, side = results.player[seat], results.side[seat]
        if learner.elo_step:  # times the mean surprise against the other sides
            weights = (
                2 * (pairs.starts[row + 1] - pairs.starts[row]) * pairs.weight[pairs.starts[row]] / count
            )
            beliefs.mean[player] += learner.elo_step * sides.pull[side] / weights
        else:
            gain = beliefs.variance[player] * results.weight[seat]
            beliefs.mean[player] += gain * sides.pull[side]
            beliefs.variance[player] -= gain**2 * sides.information[side]


@kernel
def _play(
    results: _Results, beliefs: _Beliefs, learner: _Learner, sides: _Sides, chances: Vector, trace: Trace
) -> float:
    """Fills in the scored pairs' `chances`, and the `trace` unless it is empty."""
    fetched = 0.0
    for row in range(len(results.starts) - 1):
        if row % _FETCHED == 0:
            fetched += _fetch(results, beliefs, row)
        for side in range(results.first_sides[row + 1] - results.first_sides[row]):
            sides.strength[side] = sides.variance[side] = sides.pull[side] = sides.information[side] = 0.0
        for seat in range(results.starts[row], results.starts[row + 1]):
            player, own, weight = results.player[seat], results.side[seat], results.weight[seat]
            _age(beliefs, player, results.starts[row], learner)
            sides.strength[own] += weight * beliefs.mean[player]
            sides.variance[own] += weight**2 * beliefs.variance[player]
            if row >= results.warm_up and len(trace.mean):
                at = seat - results.starts[results.warm_up]
                trace.mean[at], trace.variance[at] = beliefs.mean[player], beliefs.variance[player]
        _compare(results, row, sides, chances)
        _learn(results, row, beliefs, learner, sides)
    return fetched


class Replay:
    """The last `scored` matches, predicted one at a time after a warm-up on those before them.

    If `seeded`, players start from the ladder's own skills, which stand in for the matches not read.
    """

    def __init__(self, matches: Matches, scored: int, population: float, seeded: bool) -> None:
        pairs, warm_up = matches.pairs(), len(matches) - scored
        columns = map(np.ascontiguousarray, (matches.player, matches.side, matches.weight))
        self._results = _Results(matches.starts, starts_of(matches.sides), *columns, pairs, warm_up)  # type: ignore[call-arg, arg-type]
        self._outcomes, self._weights = (
            each[pairs.starts[warm_up] :] for each in (pairs.outcome, pairs.weight)
        )
        self._scored_seats = int(matches.sizes[warm_up:].sum())
        self._population = population
        self._seeds = np.zeros(len(matches.players))
        self.seed_spread = 0.0
        if seeded:
            present = matches.appearances() > 0
            self._seeds = matches.first_skills()
            self._seeds -= self._seeds[present].mean()
            self.seed_spread = float(self._seeds[present].std())

    def _run(self, mean: Vector, variance: float, learner: _Learner, traced: int = 0) -> tuple[Vector, Trace]:
        # A player's fields lie side by side, to be fetched together.
        beliefs = _Beliefs(*np.empty((len(mean), len(_Beliefs._fields))).T)
        beliefs.mean[:], beliefs.variance[:], beliefs.seen[:] = mean, variance, -1
        chances, trace = np.empty(len(self._outcomes)), Trace(np.empty(traced), np.empty(traced))
        _play(self._results, beliefs, learner, _Sides(*np.empty((4, PARTICIPANTS))), chances, trace)
        return chances, trace

    def _filter(self, spread: float, drift: float, seed_accuracy: float, traced: int) -> tuple[Vector, Trace]:
        stretch = seed_accuracy * spread / self.seed_spread if self.seed_spread else 0.0
        learner = _Learner(spread**2, drift / self._population)
        return self._run(self._seeds * stretch, spread**2 * (1 - seed_accuracy**2), learner, traced)

    def _loss(self, chances: Vector) -> float:
        return float(self._weights @ log_losses(chances, self._outcomes))

    def loss(self, spread: float, drift: float, seed_accuracy: float = 0.0) -> float:
        """The filter's negative log likelihood."""
        return self._loss(self._filter(spread, drift, seed_accuracy, 0)[0])

    def trace(self, spread: float, drift: float, seed_accuracy: float = 0.0) -> Trace:
        return self._filter(spread, drift, seed_accuracy, self._scored_seats)[1]

    def best_elo_k(self) -> float:
        """The K with which plain Elo has the least log loss."""
        best = minimize_scalar(
            lambda log_k: self._loss(
                self._run(self._seeds, 0.0, _Learner(elo_step=math.exp(log_k) / POINTS))[0]
            ),
            bounds=np.log(_ELO_K_RANGE),
            options={"xatol": 0.01},
        )
        return math.exp(best.x)
