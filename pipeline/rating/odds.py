"""The odds of one side against another, once `forecast` has sized them up.

A lobby has many pairs of sides. So what the odds read is laid out in columns, and they are worked out
with no branch or call, which lets the processor take several pairs at once.
"""

import math
from typing import NamedTuple

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating.calibration import BEND, ON_MAP, REACH, Signals, within
from ladderline.pipeline.rating.layouts import SIGNALS
from ladderline.pipeline.rating.tables import Row
from ladderline.pipeline.rating.units import lean_of
from ladderline.pipeline.rating.workspace import BY_FORMAT, FEATURES, FIT_ON_MAP, Workspace


class Odds(NamedTuple):
    """A lean is a chance less ½."""

    edge: float  # e: the sum of everything in the side's favour
    certainty: float  # c
    signals: Signals
    lean: float  # the filter's own, which it learns from
    sharpened: float  # what decisiveness added to the log-odds
    fitted_lean: float  # the calibration's unrestrained answer, which it learns from
    published_lean: float


@inlined
def lay_out(settings: Row, ladder: Row, work: Workspace, match: Row) -> None:
    shared, card = work.shared, work.card[0]
    heard = 1.0 * settings.calibrate
    card.level, card.level_reach = ladder.level, 2.0 if ladder.matches else 0.0
    card.by_format = heard * shared[BY_FORMAT].value
    for signal in range(SIGNALS):
        card.weights[signal] = heard * ladder.signal_weights[signal]
    for feature in range(FEATURES):
        card.doubts[feature] = shared[feature].variance
    for at in range(match.sides):
        side = work.sides[at]
        card.strength[at], card.variance[at], card.skill[at] = side.strength, side.variance, side.skill
        card.on_map[at], card.by_stats[at] = side.fits[FIT_ON_MAP], heard * side.by_stats
        card.gap[at] = side.gap
        card.activity[at], card.opposition[at], card.tenure[at] = side.activity, side.opposition, side.tenure
        for feature in range(FEATURES):
            card.features[feature, at] = side.features[feature]


@inlined
def odds_of(card: Row, a: int, b: int) -> Odds:
    """Of the side numbered `a`."""
    edge, variance = card.strength[a] - card.strength[b], card.variance[a] + card.variance[b]
    for feature in range(FEATURES):
        variance += card.doubts[feature] * (card.features[feature, a] - card.features[feature, b]) ** 2
    certainty = 1 / math.sqrt(1 + math.pi / 8 * variance)
    log_odds = certainty * edge
    overall = within(log_odds, REACH)
    signals = Signals(
        overall,
        overall * within((card.skill[a] + card.skill[b]) / 2 - card.level, card.level_reach),
        overall * (1 - certainty),
        certainty * (card.on_map[a] - card.on_map[b]),
        within(card.activity[a] - card.activity[b], REACH),
        within(card.opposition[a] - card.opposition[b], REACH),
        card.tenure[a] - card.tenure[b],
        within(certainty * (card.gap[a] - card.gap[b]), REACH),
        overall * (1 - abs(overall)) / (2 + abs(overall)),
    )
    wanted = card.by_format * overall + card.weights[BEND] * signals.bend
    added = card.by_stats[a] - card.by_stats[b]
    for signal in range(ON_MAP):
        wanted += card.weights[signal] * signals[signal]
    for signal in range(ON_MAP, BEND):
        added += card.weights[signal] * signals[signal]
    # Decisiveness never takes away the whole edge, so more skill always counts for something.
    least = -0.9 * overall
    sharpened = max(wanted, least) if overall > 0 else min(wanted, least)
    fitted, published = lean_of(log_odds + wanted + added), lean_of(log_odds + sharpened + added)
    return Odds(edge, certainty, signals, lean_of(log_odds), sharpened, fitted, published)
