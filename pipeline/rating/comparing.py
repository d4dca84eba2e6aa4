"""Sets each side's result beside its odds, summed over the other sides."""

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating.calibration import REACH
from ladderline.pipeline.rating.layouts import SIGNALS
from ladderline.pipeline.rating.lineups import first_seat, pair_weight
from ladderline.pipeline.rating.margins import margin_scale, margin_stretch, note_agreement, target_lean
from ladderline.pipeline.rating.odds import Odds, odds_of
from ladderline.pipeline.rating.rematch import swap_of
from ladderline.pipeline.rating.tables import Row, Rows, View
from ladderline.pipeline.rating.workspace import LANES, SUMS, Workspace

# The lines of the totals, in the order of `_tally`'s parts. The signals come after them.
_LEAN, _TARGET, _PUBLISHED, _PUBLISHED_SPREAD, _CERTAINTY, _GRADIENT = range(6)
_IF_LAST, _CURVATURE, _SPREAD, _DRAWN, _SURPRISE, _INFORMATION = range(6, SUMS)
_CLOSE = 0.2  # the p·(1 − p) at which a rival counts in full: a chance of 28%, or 72%


@inlined
def _result(card: Row, a: int, b: int) -> float:
    return 0.5 * (card.rank[b] > card.rank[a]) - 0.5 * (card.rank[b] < card.rank[a])  # type: ignore[no-any-return]


@inlined
def _tally(
    totals: Row, at: int, sign: float, odds: Odds, result: float, target: float, stretch: float
) -> None:
    """Adds one opponent. The odds and the leans are from the side whose `sign` is 1, and 0 adds nothing."""
    lean, counts = sign * odds.lean, abs(sign)
    certainty = counts * odds.certainty
    # The stretch fades as a result becomes sure, or a favourite could gain without end.
    stretch = 1 + (stretch - 1) * (1 - 4 * odds.lean**2)
    target *= stretch
    # Past the signals' reach no weight could account for an upset, and trying would wind them up.
    heeded = sign if abs(odds.signals.overall) < REACH else 0.0
    parts = (
        lean,
        sign * target,
        sign * odds.published_lean,
        counts * (0.25 - odds.published_lean**2),
        certainty,
        certainty * (sign * target - lean),
        certainty * (-0.5 * stretch - lean),
        certainty**2 * (0.25 - lean**2),
        counts * (0.25 - lean**2),
        counts * (1 - 4 * target**2),
        heeded * (result - odds.fitted_lean),
        abs(heeded) * (0.25 - odds.fitted_lean**2),
    )
    for line in range(SUMS):
        totals.sums[line, at] += parts[line]
    for signal in range(SIGNALS):
        totals.sums[SUMS + signal, at] += heeded * odds.signals[signal]


@inlined
def _tally_pairs(card: Row, totals: Row, sides: int, scale: float, stretch: float) -> None:
    width = 2 if sides == 2 else (sides + LANES - 1) // LANES * LANES  # the spare columns are never read
    for at in range(width):
        for line in range(SUMS + SIGNALS):
            totals.sums[line, at] = 0.0
    if sides == 2:
        odds, result = odds_of(card, 0, 1), _result(card, 0, 1)
        target = target_lean(card.points[0] - card.points[1], result, scale) if scale else result
        _tally(totals, 0, 1.0, odds, result, target, stretch)
        _tally(totals, 1, -1.0, odds, result, target, stretch)
        return
    for b in range(sides):
        for a in range(width):
            result = _result(card, a, b)
            target = target_lean(card.points[a] - card.points[b], result, scale)
            _tally(totals, a, 1.0 * (a != b), odds_of(card, a, b), result, target, stretch)


@inlined
def compare_sides(
    settings: Row, ladder: Row, weights: View, work: Workspace, match: Row, lineup: Rows, weight: float
) -> None:
    """Gives each side its sums over the others, and the ladder how widely results scatter."""
    sides, card = work.sides, work.card[0]
    for at in range(match.sides):
        own = lineup[first_seat(match, sides, at)]
        card.rank[at], card.points[at] = own.rank, own.points
    totals = work.totals[0]
    scale = margin_scale(settings, weights, work.sides, match, lineup, weight)
    stretch = margin_stretch(ladder) if scale else 1.0
    _tally_pairs(card, totals, match.sides, scale, stretch)
    by_result = by_margin = 0.0
    each, spread, drawn = 1 / (match.sides - 1), 0.0, 0.0
    for at in range(match.sides):
        side, sums = sides[at], totals.sums
        side.lean, side.target_lean, side.certainty = sums[_LEAN, at], sums[_TARGET, at], sums[_CERTAINTY, at]
        side.published_lean, side.published_spread = sums[_PUBLISHED, at], sums[_PUBLISHED_SPREAD, at]
        side.gradient, side.gradient_if_last = sums[_GRADIENT, at], sums[_IF_LAST, at]
        side.curvature = sums[_CURVATURE, at]
        side.fitted_surprise, side.fitted_information = sums[_SURPRISE, at], sums[_INFORMATION, at]
        for signal in range(SIGNALS):
            side.signals[signal] = sums[SUMS + signal, at]
        spread, drawn = spread + sums[_SPREAD, at], drawn + sums[_DRAWN, at]
        result = each * lineup[first_seat(match, sides, at)].half_points / 2 - 0.5
        # A rival whom the side is all but sure to beat, or to lose to, takes no weight from the close ones.
        rivals = min(match.sides - 1, sums[_SPREAD, at] / _CLOSE)
        side.pair_weight = pair_weight(1 + max(1.0, rivals))
        by_result += each * side.lean * result
        by_margin += each * side.lean * each * side.target_lean / stretch
        side.swap = swap_of(side, result, each * side.lean)
        side.swap_if_last = swap_of(side, -0.5, each * side.lean)
    if scale:
        note_agreement(ladder, by_result / match.sides, by_margin / match.sides, weight)
    ladder.spread += weight * pair_weight(match.sides) * spread / 2
    ladder.draws += weight * pair_weight(match.sides) * drawn / 2
