"""Calibration: an online logistic regression from the filter's log-odds to the published ones.

It learns how decisive an edge is, and what a few signals add. Nothing in the filter reads it.
"""

from typing import NamedTuple

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.layouts import SIGNALS
from ladderline.pipeline.rating.lineups import pair_weight, side_at
from ladderline.pipeline.rating.statistics import statistics_in_use
from ladderline.pipeline.rating.tables import NONE, Row, Rows, View
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.rating.weights import Lesson, new_row, revise, running_mean
from ladderline.pipeline.rating.workspace import BY_FORMAT, FIRST_STAT, Workspace

REACH = 4.0  # no signal is larger, so that an upset between wild seeds cannot throw the weights
FORMAT_PRIOR = 0.02
_LAPSE = 1e-6  # the share of what is known that each match forgets
_OPPOSITION_RATE = 0.025
_LEVEL_RATE = 0.005
_LONGEST_TENURE = 1.5  # decades
_DECADES = 1 / (3_650 * DAY)  # in a microsecond


class Signals(NamedTuple):
    """Each changes sign when the sides swap. The first three and the last scale the filter's log-odds."""

    overall: float
    level: float
    doubt: float
    on_map: float
    activity: float
    opposition: float
    tenure: float
    gap: float  # the solve's
    bend: float  # less than 0 for a wide edge, since in some games even the best can break down


OVERALL, LEVEL, DOUBT, ON_MAP, ACTIVITY, OPPOSITION, TENURE, GAP, BEND = range(SIGNALS)
_PRIORS = (0.1, 0.02, 1.0, 0.1, 0.04, 0.06, 0.02, 0.25, 0.1)  # the variance of each signal's weight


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
def _lone_signal(sides: Rows, match: Row, side: Row, at: int) -> float:
    """The side's signal for the format's weight or a statistic's, which stand outside the covariance."""
    if at == BY_FORMAT:
        return side.signals[OVERALL]  # type: ignore[no-any-return]
    gaps = 0.0
    for other in range(match.sides):
        gaps += side.stats[at - FIRST_STAT] - sides[other].stats[at - FIRST_STAT]
    return gaps


@inlined
def learn_calibration(
    settings: Row, ladder: Row, weights: View, work: Workspace, match: Row, weight: float
) -> None:
    """A Kalman step with the weights' full covariance, in which each side reports its mean opponent.

    The covariance is kept as the prior less `signals_known`, so that a new ladder's row is all zeros.
    It is symmetric, and only its lower triangle is used.
    """
    sides, shared = work.sides, work.shared
    known, lone = ladder.signals_known, range(BY_FORMAT, FIRST_STAT + statistics_in_use(settings, ladder))
    # Of two sides, the second only mirrors the first.
    reports = 1 if match.sides == 2 else match.sides
    each, damping = 1 / (match.sides - 1), 1.0
    counts = weight * pair_weight(match.sides) / reports
    for number in range(reports):
        side, variance = sides[number], 0.0
        for at in lone:
            variance += shared[at].variance * _lone_signal(work.sides, match, side, at) ** 2
        for signal in range(SIGNALS):
            value = side.signals[signal]
            covariance = (_PRIORS[signal] - known[signal, signal]) * value
            for other in range(signal):
                covariance -= known[signal, other] * side.signals[other]
                side.signal_gain[other] -= known[signal, other] * value
            side.signal_gain[signal] = covariance
        for signal in range(SIGNALS):
            variance += side.signal_gain[signal] * side.signals[signal]
        damping += counts * each * side.fitted_information * variance
    if not sides[0].fitted_information and reports == 1:
        return

    for number in range(reports):
        side = sides[number]
        kept = 1.0 if number else 1 - _LAPSE
        side.fitted_surprise *= counts / damping
        side.fitted_information *= counts * each / damping
        for signal in range(SIGNALS):
            ladder.signal_weights[signal] += side.signal_gain[signal] * side.fitted_surprise
            learnt = side.signal_gain[signal] * side.fitted_information
            for other in range(signal + 1):
                known[signal, other] = kept * known[signal, other] + learnt * side.signal_gain[other]
    for at in lone:
        belief, pull, information = shared[at], 0.0, 0.0
        for number in range(reports):
            side = sides[number]
            value = _lone_signal(work.sides, match, side, at)
            pull += side.fitted_surprise * value
            information += side.fitted_information * value * value
        if belief.row == NONE:
            belief.row = new_row(weights, belief.key, NONE)
        revise(weights, belief, Lesson(pull, information, 0.0, weight), REACH, match.played_at)


@inlined
def note_opponents(ladder: Row, players: Rows, sides: Rows, match: Row, lineup: Rows, weight: float) -> None:
    """Comes before the players' own steps."""
    total = 0.0
    for number in range(match.sides):
        total += sides[number].skill
    for at in range(match.participants):
        own = lineup[at]
        player, others = (
            players[own.player],
            (total - sides[side_at(match, lineup, at)].skill) / (match.sides - 1),
        )
        player.opposition = running_mean(
            player.opposition, others, player.experience, weight, _OPPOSITION_RATE
        )
    ladder.level = running_mean(ladder.level, total / match.sides, ladder.matches, weight, _LEVEL_RATE)
    ladder.matches += weight
