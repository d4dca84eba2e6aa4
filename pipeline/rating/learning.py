"""The filter's step for a match that has been sized up. Each pair of sides is a duel of weight ω.

Everything is taken from before the match, so the order of sides and players means nothing.
"""

from ladderline.pipeline.compiled import inlined, stage
from ladderline.pipeline.rating.calibration import learn_calibration, note_opponents
from ladderline.pipeline.rating.context import learn_fits, learn_shared
from ladderline.pipeline.rating.heroes import learn_heroes
from ladderline.pipeline.rating.layouts import TRAITS
from ladderline.pipeline.rating.lineups import pair_weight, seats_of
from ladderline.pipeline.rating.races import follow_usual_race, note_race
from ladderline.pipeline.rating.skill import (
    learn_drift,
    learn_mean,
    learn_start,
    learn_trait,
    note_traits,
    settle,
    track_slopes,
)
from ladderline.pipeline.rating.state import Arrays
from ladderline.pipeline.rating.tables import Row, Rows
from ladderline.pipeline.rating.weights import Lesson
from ladderline.pipeline.rating.workspace import FEATURES

_SPREAD_HEAD_START = 50.0  # about 200 matches without a draw
_MOST_EVIDENCE = 3.0


@inlined
def _evidence(ladder: Row) -> float:
    """D. Draws and margins scatter less than p·(1 − p), so where they are common each result says more."""
    decisive = _SPREAD_HEAD_START + ladder.spread
    return decisive / max(decisive - ladder.draws / 4, decisive / _MOST_EVIDENCE)  # type: ignore[no-any-return]


@inlined
def _weigh_sides(sides: Rows, shared: Rows, match: Row, weight: float, evidence: float) -> float:
    """Sets each side's g, h, gaps and the d of its own players alone. Returns the shared weights' d."""
    count = match.sides
    each = 1 / (count - 1)
    for feature in range(FEATURES):
        if shared[feature].key:
            total = 0.0
            for number in range(count):
                total += sides[number].features[feature]
            for number in range(count):
                own = sides[number].features[feature]
                sides[number].gaps[feature] = own - each * (total - own)
    variance = damping = 0.0
    for number in range(count):
        variance += sides[number].variance
    for number in range(count):
        side, doubt = sides[number], 0.0
        for feature in range(FEATURES):
            doubt += shared[feature].variance * side.gaps[feature] ** 2
        side.pull = evidence * side.pair_weight * (weight * side.gradient + side.swap * side.certainty)
        side.information = evidence * side.pair_weight * weight * side.curvature
        side.own_damping = 1 + side.information * (side.variance + (variance - side.variance) * each * each)
        side.damping = side.own_damping + side.information * doubt
        damping += (1 - 1 / count) * side.information / side.own_damping * doubt
    return 1 + damping  # added last, so that the order of two sides changes no bit


@inlined
def _shared_lesson(sides: Rows, match: Row, feature: int, weight: float, damping: float) -> Lesson:
    pull = information = surprise = 0.0
    for number in range(match.sides):
        side = sides[number]
        gap = side.gaps[feature]
        pull += side.pull * gap / side.own_damping
        information += side.information * gap * gap / side.own_damping
        surprise += gap * (weight * (side.target_lean - side.lean) + side.swap * (match.sides - 1))
    once = 1 - 1 / match.sides  # each pair is seen from both of its sides
    gradient = once * pair_weight(match.sides) * surprise
    return Lesson(once * pull / damping, once * information / damping, gradient, weight)


@inlined
def relief_of(settings: Row, side: Row, surprise: float) -> float:
    """The share of a change that a player who stayed takes. A leaver's team-mates lose less."""
    return 1 - settings.leaver_relief if side.deserted and surprise < 0 else 1.0


@inlined
def _own_lesson(
    settings: Row, match: Row, own: Row, seat: Row, side: Row, weight: float, evidence: float
) -> Lesson:
    opponents, pull = match.sides - 1, side.pull
    surprise = weight * (side.target_lean - side.lean) + side.swap * opponents
    if own.left:
        pull = (
            evidence
            * side.pair_weight
            * (weight * side.gradient_if_last + side.swap_if_last * side.certainty)
        )
        surprise = weight * (-0.5 * opponents - side.lean) + side.swap_if_last * opponents
    else:
        relief = relief_of(settings, side, pull)
        pull, surprise = relief * pull, relief * surprise
    part = seat.weight / side.damping
    gradient = seat.weight * side.pair_weight * surprise
    return Lesson(part * pull, part * seat.weight * side.information, gradient, weight)


@stage
def learn(arrays: Arrays, match: Row, lineup: Rows, weight: float) -> None:
    """Comes after `compare_sides`. The caller moves the players' clocks afterward."""
    settings, ladder, work, now = arrays.settings[0], arrays.ladder[0], arrays.work, match.played_at
    players, sides, count = arrays.players.rows, work.sides, match.sides
    if settings.calibrate:
        learn_calibration(settings, ladder, arrays.ladder_weights, work, match, weight)
    note_opponents(ladder, players, arrays.work.sides, match, lineup, weight)
    evidence = _evidence(ladder)
    damping = _weigh_sides(arrays.work.sides, arrays.work.shared, match, weight, evidence)

    by_drift = drift_pull = drift_information = by_start = start_pull = start_information = 0.0
    for number in range(count):
        by_drift += work.sides[number].by_drift
        by_start += work.sides[number].by_start
    for number in range(count):
        side = work.sides[number]
        of_drift = side.by_drift - (by_drift - side.by_drift) / (count - 1)  # ∂edge/∂ln q
        of_start = side.by_start - (by_start - side.by_start) / (count - 1)  # ∂edge/∂ln v₀
        pull, information = side.pull / side.damping, side.information / side.damping
        drift_pull, drift_information = (
            drift_pull + pull * of_drift,
            drift_information + information * of_drift**2,
        )
        start_pull, start_information = (
            start_pull + pull * of_start,
            start_information + information * of_start**2,
        )
        for at in seats_of(match, sides, number):
            own, seat = lineup[at], work.seats[at]
            player, lesson = (
                players[own.player],
                _own_lesson(settings, match, own, seat, side, weight, evidence),
            )
            learn_fits(settings, arrays.player_weights, player, work.fits[at], lesson, now)
            track_slopes(player, seat, of_drift, of_start, lesson)
            learn_mean(player, ladder, seat, side, lesson)
    if settings.adapt_drift:
        learn_drift(ladder, (1 - 1 / count) * drift_pull, (1 - 1 / count) * drift_information)
    if settings.adapt_start:
        learn_start(ladder, (1 - 1 / count) * start_pull, (1 - 1 / count) * start_information)
    if work.card[0].picks:
        learn_heroes(ladder, arrays.ladder_weights, work, match, lineup, weight)

    for feature in range(FEATURES):
        if work.shared[feature].key:
            lesson = _shared_lesson(arrays.work.sides, match, feature, weight, damping)
            if feature < TRAITS:
                learn_trait(ladder, feature, work.shared[feature], lesson)
            else:
                learn_shared(settings, arrays.ladder_weights, arrays.work.shared, feature, lesson, now)
    for at in range(match.participants):
        own = lineup[at]
        if own.race:
            note_race(ladder, own.race)
            follow_usual_race(arrays.player_weights, own, players[own.player])
        settle(players[own.player], ladder, settings, work.seats[at], weight)
    note_traits(ladder, players, match, lineup, weight)
