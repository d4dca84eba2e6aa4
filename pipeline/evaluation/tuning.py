"""Fits any model's positive settings to a history, by Gauss–Newton steps on their logarithms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ladderline.pipeline.evaluation.schedule import Vector
from ladderline.pipeline.evaluation.scoring import log_losses, short_of_certain

_ROUNDS = 6
_NUDGE = 0.02  # of a logarithm, to measure a slope
_LONGEST_STEP = 1.5
_SETTLED = 5e-5  # a round that gains less than this a match is the last


class Knob(NamedTuple):
    start: float  # one that starts at 0 is switched off, and stays so
    low: float
    high: float


@dataclass(frozen=True)
class _Trial:
    logs: Vector
    log_odds: Vector
    cost: float


def fit_settings(
    predict: Callable[[dict[str, float]], Vector], outcomes: Vector, knobs: Mapping[str, Knob], freedom: float
) -> dict[str, float]:
    """The settings, to three figures, under which `predict` gives `outcomes` the least log loss.

    Each logarithm has a normal prior about its start, of deviation `freedom`. So a short history, which
    says little, moves the settings little.
    """
    free = {name: knob for name, knob in knobs.items() if knob.start > 0}
    given = {name: knob.start for name, knob in knobs.items()}
    start, low, high = np.log(np.array(list(free.values()))).T
    low, high = np.minimum(low, start), np.maximum(high, start)

    def attempt(logs: Vector) -> _Trial:
        predictions = predict(given | dict(zip(free, np.exp(logs).tolist(), strict=True)))
        cost = log_losses(predictions, outcomes).sum() + np.sum((logs - start) ** 2) / (2 * freedom**2)
        return _Trial(logs, logit(short_of_certain(predictions)), float(cost))

    best = attempt(start)
    matters = np.ones(len(free), np.bool_)
    for _ in range(_ROUNDS):
        slopes = np.zeros((len(free), len(outcomes)))
        for knob in np.flatnonzero(matters):
            nudged = best.logs + _NUDGE * (np.arange(len(free)) == knob)
            slopes[knob] = (attempt(nudged).log_odds - best.log_odds) / _NUDGE
        matters &= slopes.any(axis=1)  # a history with no maps has no use for their settings
        chances = expit(best.log_odds)
        gradient = slopes @ (chances - outcomes) + (best.logs - start) / freedom**2
        curvature = (slopes * (chances * (1 - chances))) @ slopes.T + np.eye(len(free)) / freedom**2
        step = _newton_step(gradient, curvature, np.where(gradient > 0, best.logs > low, best.logs < high))
        before, best = best, _line_search(attempt, best, step, low, high)
        if before.cost - best.cost < _SETTLED * len(outcomes):
            break
    moved = zip(free, np.exp(best.logs), best.logs != start, strict=True)
    return given | {name: float(f"{value:.3g}") for name, value, changed in moved if changed}


def _newton_step(gradient: Vector, curvature: Vector, movable: NDArray[np.bool_]) -> Vector:
    """Settings that press against a bound are not `movable`, and the others make do without them."""
    step = np.zeros(len(gradient))
    step[movable] = -np.linalg.solve(curvature[np.ix_(movable, movable)], gradient[movable])
    return step / max(1.0, np.abs(step).max() / _LONGEST_STEP)


def _line_search(
    attempt: Callable[[Vector], _Trial], best: _Trial, step: Vector, low: Vector, high: Vector
) -> _Trial:
    """The first improvement along the step, lengthened while that helps. With none, `best`."""
    origin = best.logs
    for lengths in ((1.0, 2.0), (0.4,), (0.1,)):
        for length in lengths:
            trial = attempt(np.clip(origin + length * step, low, high))
            if not trial.cost < best.cost:
                break
            best = trial
        if best.logs is not origin:
            break
    return best
