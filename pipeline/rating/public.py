"""The public rating (θ). It moves only at the player's own matches, and only the way that they went.

Each match pays for its result, and then catches up on some of what θ lacks of the player's target.
"""

import math
from typing import NamedTuple

import numpy as np

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating import calibration
from ladderline.pipeline.rating.calibration import opposition, tenure
from ladderline.pipeline.rating.learning import relief_of
from ladderline.pipeline.rating.lineups import per_player
from ladderline.pipeline.rating.momentum import gain_and_damping
from ladderline.pipeline.rating.tables import Row
from ladderline.pipeline.rating.weights import running_mean
from ladderline.pipeline.rating.workspace import BY_FORMAT, Workspace

_CATCH_UP = 0.5  # the share of what is owed that a match pays
_WITH_RESULT, _AGAINST_RESULT = 2.0, 0.5  # but no more than this many times the result's own points
_TYPICAL_RATE = 0.001
_LEAST_SCALE = 0.25
_ACTIVITY_KEPT = 0.75  # it fades between matches, and a rating cannot


class Worth(NamedTuple):
    """What a unit of each adds to a published prediction."""

    skill: float
    activity: float
    opposition: float
    tenure: float
    gap: float


@inlined
def worth_of(ladder: Row) -> Worth:
    weights = ladder.signal_weights
    scale = 1 + weights[calibration.OVERALL] + weights[calibration.DOUBT] * ladder.usual_doubt
    scale = max(_LEAST_SCALE, scale + ladder.usual_format)
    heard = 1 - ladder.usual_faintness  # in teams, a signal counts for less than a skill
    return Worth(
        scale,
        _ACTIVITY_KEPT * heard * weights[calibration.ACTIVITY],
        heard * weights[calibration.OPPOSITION],
        heard * weights[calibration.TENURE],
        max(0.0, weights[calibration.GAP]),
    )


@inlined
def aim_of(player: Row, strength: float, ladder: Row, worth: Worth, now: int) -> float:
    """The player's target, less the centre: all that predictions make of them, on their scale.

    Each term is measured from the ladder's usual value, so that a change in its worth moves no level.
    """
    return (  # type: ignore[no-any-return]
        ladder.usual_strength
        + player.lift
        + worth.skill * (strength - ladder.usual_strength)
        + worth.activity * (player.busyness - ladder.usual_activity)
        + worth.opposition * (opposition(player) - ladder.usual_opposition)
        + worth.tenure * (tenure(player, now) - ladder.usual_tenure)
        + worth.gap * (player.gap - ladder.usual_gap)
    )


@inlined
def first_rating(target: float, player: Row, ladder: Row, worth: Worth) -> float:
    """An unseeded newcomer's: their target, had they met the usual opponents, as they soon will.

    Until they have an opponent their own skill stands in, and over the years the others' drift away from it.
    """
    return target + worth.opposition * (ladder.usual_opposition - opposition(player))  # type: ignore[no-any-return]


@inlined
def note_usual(sums: Row, player: Row, strength: float, now: int, weight: float) -> None:
    """Adds a player's part to the sums that `keep_usual` takes in."""
    sums.strength += weight * strength
    sums.activity += weight * player.busyness
    sums.opposition += weight * opposition(player)
    sums.tenure += weight * tenure(player, now)
    sums.gap += weight * player.gap


@inlined
def keep_usual(ladder: Row, work: Workspace, match: Row, weight: float) -> None:
    """Comes last in a match, when the ladder's count includes it."""
    sums, doubt = work.usual[0], 0.0
    for number in range(match.sides):
        doubt += (1 - work.sides[number].certainty / (match.sides - 1)) / match.sides
    rate = running_mean(0.0, 1.0, ladder.matches - weight, weight, _TYPICAL_RATE)
    ladder.usual_strength += rate * (sums.strength - ladder.usual_strength)
    ladder.usual_activity += rate * (sums.activity - ladder.usual_activity)
    ladder.usual_opposition += rate * (sums.opposition - ladder.usual_opposition)
    ladder.usual_tenure += rate * (sums.tenure - ladder.usual_tenure)
    ladder.usual_gap += rate * (sums.gap - ladder.usual_gap)
    heard = per_player(match) * math.sqrt(per_player(match))
    ladder.usual_faintness += rate * (1 - heard - ladder.usual_faintness)
    ladder.usual_doubt += rate * (doubt - ladder.usual_doubt)
    ladder.usual_format += rate * (work.shared[BY_FORMAT].value - ladder.usual_format)
    sums.strength = sums.activity = sums.opposition = sums.tenure = sums.gap = 0.0


@inlined
def price_result(settings: Row, match: Row, own: Row, player: Row, seat: Row, side: Row, step: Row) -> None:
    """Sets the step's `for_result`: a damped Newton step on the published chance, times the gain."""
    opponents, stake = match.sides - 1, side.pair_weight * match.importance
    surprise = step.weight * (step.result - step.expected) + (side.swap_if_last if own.left else side.swap)
    if not own.left:
        surprise *= relief_of(settings, side, surprise)
    step.gain, damping = gain_and_damping(player, settings)
    curvature = stake * step.weight * seat.weight**2 * side.published_spread
    pace = seat.variance / (1 + seat.variance * (curvature + damping))
    step.for_result = step.gain * stake * opponents * surprise * seat.weight * pace


@inlined
def pay(player: Row, target: float, step: Row) -> None:
    """In placement after a soft reset, a match pays the whole of its share of what is owed."""
    size, way = abs(step.for_result), np.sign(step.for_result)
    owed = _CATCH_UP * way * (target - player.rating - step.for_result)
    most = _WITH_RESULT * size
    if player.placing:
        most = max(most, owed * step.weight)
    player.rating += step.for_result + way * min(max(owed, -_AGAINST_RESULT * size), most)
