"""Calibration: an online logistic regression from the filter's log-odds to the published ones.

It learns how decisive an edge is, and what a few signals add. Nothing in the filter reads it.
"""

from typing import NamedTuple

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.layouts import SIGNALS
from ladderline.pipeline.rating.tables import Row
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.rating.weights import Belief, Lesson

REACH = 4.0  # no signal is larger, so that an upset between wild seeds cannot throw the weights
FORMAT_PRIOR = 0.02
_LAPSE = 1e-6  # the share of what is known that each match forgets
_OPPOSITION_RATE = 0.025
_LEVEL_RATE = 0.005
_LONGEST_TENURE = 1.5  # decades
_DECADES = 1 / (3_650 * DAY)  # in a microsecond


class Signals(NamedTuple):
    """Each changes sign when the sides swap. The first four are multiples of the filter's log-odds."""

    overall: float
    importance: float
    level: float
    doubt: float
    on_map: float
    advantage: float
    activity: float
    opposition: float
    tenure: float


OVERALL, IMPORTANCE, LEVEL, DOUBT, ON_MAP, ADVANTAGE, ACTIVITY, OPPOSITION, TENURE = range(SIGNALS)
_PRIORS = (0.1, 0.03, 0.02, 1.0, 0.1, 0.1, 0.04, 0.06, 0.02)  # the variance of each signal's weight


@inlined
def within(value: float, reach: float) -> float:
    return min(reach, max(-reach, value))


@inlined
def opposition(player: Row) -> float:
    """The mean skill of recent opponents. Until there is one, the player's own."""
    return player.opposition if player.experience else player.skill  # type: ignore[no-any-return]


@inlined
def tenure(player: Row, now: int) -> float:
    """Decades since the player's first match."""
    if player.first_played == NEVER:
        return 0.0
    return min(_LONGEST_TENURE, max(0.0, (now - player.first_played) * _DECADES))


@inlined
def level(ladder: Row, a: Row, b: Row) -> float:
    """How far the two players stand above those of a typical recent match."""
    return within((a.skill + b.skill) / 2 - ladder.level, 2.0) if ladder.matches else 0.0


@inlined
def sharpening(ladder: Row, signals: Signals, by_format: Belief) -> float:
    """What decisiveness adds to the log-odds."""
    added = by_format.value * signals.overall
    for signal in range(ON_MAP):
        added += ladder.signal_weights[signal] * signals[signal]
    return added


@inlined
def restrained(sharpened: float, signals: Signals) -> float:
    """Decisiveness never takes away the whole edge, so more skill always counts for something."""
    least = -0.9 * signals.overall
    return max(sharpened, least) if signals.overall > 0 else min(sharpened, least)


@inlined
def additions(ladder: Row, signals: Signals) -> float:
    added = 0.0
    for signal in range(ON_MAP, SIGNALS):
        added += ladder.signal_weights[signal] * signals[signal]
    return added


@inlined
def learn_calibration(
    ladder: Row, signals: Signals, by_format: Belief, surprise: float, information: float, weight: float
) -> Lesson:
    """A Kalman step with the weights' full covariance. Returns the lesson for the format's own weight.

    The covariance is kept as the prior less `signals_known`, so that a new ladder's row is all zeros.
    It is symmetric, and only its lower triangle is used.
    """
    known, gain = ladder.signals_known, ladder.signal_gain
    variance = by_format.variance * signals.overall**2
    for signal in range(SIGNALS):
        covariance = _PRIORS[signal] * signals[signal]
        for other in range(SIGNALS):
            covariance -= known[max(signal, other), min(signal, other)] * signals[other]
        gain[signal] = covariance
        variance += covariance * signals[signal]
    shared = 1 + information * variance
    pull, information = surprise / shared, information / shared
    for signal in range(SIGNALS):
        ladder.signal_weights[signal] += gain[signal] * pull
        learnt = gain[signal] * information
        for other in range(signal + 1):
            known[signal, other] = known[signal, other] * (1 - _LAPSE) + learnt * gain[other]
    return Lesson(pull * signals.overall, information * signals.overall**2, weight)


@inlined
def _running_mean(mean: float, value: float, count: float, weight: float, rate: float) -> float:
    """A plain mean of the first values, and then one that forgets at `rate`."""
    return mean + (value - mean) * weight * (
        rate if rate * (count + weight) >= 1 else 1 / max(count + weight, 1e-9)
    )


@inlined
def note_opponents(ladder: Row, a: Row, b: Row, weight: float) -> None:
    """Comes before the players' own steps."""
    a.opposition = _running_mean(a.opposition, b.skill, a.experience, weight, _OPPOSITION_RATE)
    b.opposition = _running_mean(b.opposition, a.skill, b.experience, weight, _OPPOSITION_RATE)
    ladder.level = _running_mean(ladder.level, (a.skill + b.skill) / 2, ladder.matches, weight, _LEVEL_RATE)
    ladder.matches += weight
