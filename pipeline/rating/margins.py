"""Margins: where the sides have scores, skill learns from how wide a win was."""

import math

import numpy as np

from ladderline.pipeline.compiled import inlined, seldom
from ladderline.pipeline.rating.lineups import first_seat
from ladderline.pipeline.rating.tables import NONE, Row, Rows, View, find, touch
from ladderline.pipeline.rating.units import lean_of
from ladderline.pipeline.rating.weights import MARGIN, NO_MARGIN, new_row, running_mean, weight_key

_STEEPNESS = 2.0  # a margin of the usual size counts as a result of σ(2)
_MAP_HEAD_START = 20.0  # matches by which a map's usual margin leans on its format's
_RATE = 1 / 500
_MOSTLY = 0.5  # where more matches than this end 1–0, that is only a way to say who won
_SMALL_SCORES = 4.0  # and so it is where the usual margin is wider than this
_WILDEST = 25.0  # a squared margin counts as at most this many times the usual one
# A margin is measured against matches whose highest score is of the same class, or of one beside it.
_CLASS_WIDTH = math.log(3)
_SMALLEST_SCORE = 1e-6
_AGREEMENT_HEAD_START, _AGREEMENT_RATE = 0.5, 1 / 2_000
_MOST_STRETCH = 1.5


@seldom
def _note(weights: View, key: int, value: float, weight: float) -> float:
    """Adds to a running mean, and returns it."""
    row = find(weights, key)
    if row == NONE:
        row = new_row(weights, key, NONE)
    touch(weights, row)
    mean = weights.rows[row]
    mean.value = running_mean(mean.value, value, mean.matches, weight, _RATE)
    mean.matches += weight
    return mean.value  # type: ignore[no-any-return]


@seldom
def _usual(weights: View, key: int) -> tuple[float, float]:
    """The mean squared margin of matches in the key's class and the two beside it, and how many there are."""
    total = seen = 0.0
    for near in range(key - 1, key + 2):  # the class is the key's last label
        row = find(weights, near)
        if row >= 0:
            total, seen = (
                total + weights.rows[row].matches * weights.rows[row].value,
                seen + weights.rows[row].matches,
            )
    return total / seen if seen else 0.0, seen


@inlined
def margin_scale(settings: Row, weights: View, sides: Rows, match: Row, lineup: Rows, weight: float) -> float:
    """The log-odds that a point of margin is worth in this format, or 0 if the scores carry no margin."""
    count, total, squares, highest, bare = 0, 0.0, 0.0, 0.0, True
    for side in range(match.sides):
        points = np.float64(lineup[first_seat(match, sides, side)].points)
        if not math.isnan(points):
            count, total, highest = count + 1, total + points, max(highest, abs(points))
            bare &= points == 0 or points == 0.5 or points == 1  # `in` is slow to compile
    if count < 2 or not settings.margins:
        return 0.0
    size = 1 + int(math.log(max((highest or 1.0) / _SMALLEST_SCORE, 1.0)) / _CLASS_WIDTH)
    overall, on_map = (
        weight_key(MARGIN, 0, match.format, size),
        weight_key(MARGIN, match.map, match.format, size),
    )
    usual, _ = _usual(weights, overall)
    if bare and not usual:
        return 0.0
    share = _note(weights, weight_key(NO_MARGIN, 0, match.format, 0), 1.0 * bare, weight)
    if bare and (share > _MOSTLY or usual > _SMALL_SCORES**2):
        return 0.0
    for side in range(match.sides):
        points = np.float64(lineup[first_seat(match, sides, side)].points)
        if not math.isnan(points):
            squares += (points - total / count) ** 2
    square = 2 * squares / (count - 1)  # the mean over the pairs of sides
    square = min(square, _WILDEST * usual) if usual else square
    _note(weights, overall, square, weight)
    usual, _ = _usual(weights, overall)
    if match.map:  # which in many games is a mode, with scores of its own
        _note(weights, on_map, square, weight)
        here, seen = _usual(weights, on_map)
        usual += (here - usual) * seen / (seen + _MAP_HEAD_START)
    return _STEEPNESS / math.sqrt(usual) if usual else 0.0


@inlined
def margin_stretch(ladder: Row) -> float:
    """What makes margins favour the favourite as much as results do. Without it, they would shrink skills."""
    by_results = max(ladder.results_agree, 0.0) + _AGREEMENT_HEAD_START
    by_margins = max(ladder.margins_agree, 0.0) + _AGREEMENT_HEAD_START
    return min(_MOST_STRETCH, max(1.0, float(by_results / by_margins)))


@inlined
def note_agreement(ladder: Row, by_result: float, by_margin: float, weight: float) -> None:
    """Given a scored match's expected lean times that of its result, and times that of its margin."""
    ladder.results_agree += weight * (by_result - _AGREEMENT_RATE * ladder.results_agree)
    ladder.margins_agree += weight * (by_margin - _AGREEMENT_RATE * ladder.margins_agree)


@inlined
def target_lean(margin: float, result_lean: float, scale: float) -> float:
    """What skill learns from, less ½. Ranks overrule a score."""
    by_margin = lean_of(scale * margin)
    return by_margin if scale * margin * result_lean > 0 else result_lean
