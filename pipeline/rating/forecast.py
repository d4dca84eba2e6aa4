"""The forecast of a match, and the step that its result then causes."""

import math
from typing import NamedTuple

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating.calibration import (
    FORMAT_PRIOR,
    REACH,
    Signals,
    additions,
    learn_calibration,
    level,
    note_opponents,
    opposition,
    restrained,
    sharpening,
    tenure,
    within,
)
from ladderline.pipeline.rating.context import (
    Circumstances,
    Context,
    circumstances_of,
    context_of,
    context_variance,
    learn_context,
    total,
)
from ladderline.pipeline.rating.skill import (
    ACTIVITY,
    Outlook,
    Traits,
    learn_drift,
    learn_mean,
    learn_traits,
    outlook,
    settle,
    track_drift,
    trait_edge,
    trait_gaps,
)
from ladderline.pipeline.rating.state import Arrays
from ladderline.pipeline.rating.tables import NONE, Row
from ladderline.pipeline.rating.weights import (
    FORMAT,
    Belief,
    Lesson,
    belief,
    opposite,
    revise,
    row_for,
    weight_key,
)

_SPREAD_HEAD_START = 50.0  # about 200 matches without a draw
_MOST_EVIDENCE = 3.0


class Forecast(NamedTuple):
    """A match as seen before it is played, from side a."""

    circumstances: Circumstances
    context: Context
    a: Outlook
    b: Outlook
    gaps: Traits
    edge: float  # e: the sum of everything in favour of side a
    variance: float  # V: of the edge
    certainty: float  # c
    signals: Signals
    by_format: Belief
    lean: float  # p − ½, which the filter learns from
    sharpened: float  # what decisiveness added to the log-odds
    fitted_lean: float  # the calibration's own, unrestrained answer, which it learns from
    published: float  # the calibrated probability


@inlined
def _lean(log_odds: float) -> float:
    """σ(x) − ½, in a form that changes only its sign, to the last bit, when the sides swap."""
    return math.copysign(1 / (1 + math.exp(-abs(log_odds))) - 0.5, log_odds)


@inlined
def forecast(arrays: Arrays, match: Row, a: Row, b: Row, player_a: Row, player_b: Row) -> Forecast:
    """Changes nothing, and reads nothing of the result. `a` and `b` are the match's appearances."""
    settings, ladder, now = arrays.settings[0], arrays.ladder.rows[0], match.played_at
    known = circumstances_of(arrays, match, a, b)
    context = context_of(known)
    seen_a = outlook(player_a, ladder, settings, known.a.on_map, now)
    seen_b = outlook(player_b, ladder, settings, known.b.on_map, now)
    gaps = trait_gaps(player_a, player_b, seen_a, seen_b)
    by_traits, trait_variance = trait_edge(ladder, settings, gaps)
    edge = player_a.mean - player_b.mean + by_traits + total(context)
    variance = seen_a.variance + seen_b.variance + trait_variance + context_variance(known)
    certainty = 1 / math.sqrt(1 + math.pi * variance / 8)

    log_odds = certainty * edge
    overall = within(log_odds, REACH)
    signals = Signals(
        overall,
        overall * (min(match.importance, 2.0) - 1),
        overall * level(ladder, player_a, player_b),
        overall * (1 - certainty),
        certainty * context.on_map,
        certainty * context.advantage,
        within(seen_a.traits[ACTIVITY] - seen_b.traits[ACTIVITY], REACH),
        within(opposition(player_a) - opposition(player_b), REACH),
        tenure(player_a, now) - tenure(player_b, now),
    )
    by_format = belief(
        arrays.ladder_weights, weight_key(FORMAT, 0, match.format, 0), FORMAT_PRIOR, settings, now
    )
    wanted = added = 0.0
    if settings.calibrate:
        wanted, added = sharpening(ladder, signals, by_format), additions(ladder, signals)
    sharpened = restrained(wanted, signals)
    published_lean = _lean(log_odds + sharpened + added)
    fitted_lean = published_lean if sharpened == wanted else _lean(log_odds + wanted + added)
    return Forecast(
        known, context, seen_a, seen_b, gaps, edge, variance, certainty, signals, by_format,
        _lean(log_odds), sharpened, fitted_lean, 0.5 + published_lean,
    )  # fmt: skip


@inlined
def _evidence(ladder: Row, spread: float, drawn: bool, weight: float) -> float:
    """Where draws are common, results scatter less than p·(1 − p), so each of them says more."""
    ladder.spread += weight * spread
    ladder.draws += weight * drawn
    decisive = _SPREAD_HEAD_START + ladder.spread
    return decisive / max(decisive - ladder.draws / 4, decisive / _MOST_EVIDENCE)  # type: ignore[no-any-return]


@inlined
def _calibrate(arrays: Arrays, match: Row, seen: Forecast, outcome: float, weight: float) -> None:
    """`outcome` is y − ½."""
    surprise = weight * (outcome - seen.fitted_lean)
    information = weight * (0.25 - seen.fitted_lean**2)
    ladder, weights = arrays.ladder.rows[0], arrays.ladder_weights
    lesson = learn_calibration(ladder, seen.signals, seen.by_format, surprise, information, weight)
    row = row_for(weights, seen.by_format, weight_key(FORMAT, 0, match.format, 0), NONE)
    revise(weights, row, seen.by_format, lesson, REACH, match.played_at)


@inlined
def learn(arrays: Arrays, match: Row, a: Row, b: Row, seen: Forecast, weight: float) -> None:
    """Learns from the result. The caller moves the players' clocks afterward."""
    settings, ladder = arrays.settings[0], arrays.ladder.rows[0]
    player_a, player_b = arrays.players.rows[a.player], arrays.players.rows[b.player]
    outcome, spread = a.half_points / 2 - 0.5, 0.25 - seen.lean**2
    # Past the signals' reach no weight could account for an upset, and trying would wind them up.
    if settings.calibrate and abs(seen.signals.overall) < REACH:
        _calibrate(arrays, match, seen, outcome, weight)
    note_opponents(ladder, player_a, player_b, weight)

    surprise = weight * (outcome - seen.lean)
    evidence = _evidence(ladder, spread, a.half_points == 1, weight)
    information = evidence * weight * seen.certainty**2 * spread  # h
    shared = 1 + information * seen.variance  # d
    for_a = Lesson(evidence * seen.certainty * surprise / shared, information / shared, weight)
    for_b = opposite(for_a)

    learn_context(arrays, match, a, b, seen.circumstances, for_a)
    if settings.adapt_drift:
        effect = player_a.mean_by_drift - player_b.mean_by_drift
        learn_drift(ladder, effect, for_a)
        track_drift(player_a, seen.a, effect, for_a)
        track_drift(player_b, seen.b, -effect, for_b)
    learn_mean(player_a, ladder, seen.a, seen.gaps, 1.0, for_a)
    learn_mean(player_b, ladder, seen.b, seen.gaps, -1.0, for_b)
    learn_traits(ladder, settings, seen.gaps, for_a)
    settle(player_a, ladder, settings, seen.a, surprise, for_a)
    settle(player_b, ladder, settings, seen.b, -surprise, for_b)
