"""The rematch weight: the more the same line-ups have just met, the less the next match says."""

import math

import numpy as np

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.lineups import first_seat, side_at
from ladderline.pipeline.rating.tables import NONE, Row, Rows, View, find, insert, touch
from ladderline.pipeline.rating.units import NEVER, days_since

FORGOTTEN = 0.01  # a load below this is dropped


@inlined
def _mixed(number: np.uint64) -> np.uint64:
    for _ in range(2):
        number = (number ^ (number >> np.uint64(31))) * np.uint64(0xD6E8FEB86659FD93) + np.uint64(0x9E3779B9)
    return number ^ (number >> np.uint64(32))


@inlined
def key_pairs(match: Row, lineup: Rows, sides: Rows) -> range:
    """Gives sides the keys of their PAIR rows, and returns those sides. Of two, one row serves both."""
    everyone = np.uint64(0)
    for number in range(match.sides):
        sides[number].identity = 0
    for at in range(match.participants):
        sides[side_at(match, lineup, at)].identity += _mixed(np.uint64(lineup[at].player))
    for number in range(match.sides):
        everyone += _mixed(sides[number].identity)
    for number in range(match.sides):
        sides[number].pair = np.int64(everyone + sides[number].identity)
    turned = np.int64(match.sides == 2 and sides[0].identity > sides[1].identity)
    return range(turned, turned + 1 if match.sides == 2 else np.int64(match.sides))


@inlined
def rematch_weight(settings: Row, ladder: Row, pairs: View, sides: Rows, match: Row, lineup: Rows) -> float:
    """The weight (w) of the match, which is added to the load of its line-ups. Prepares `swap_of`.

    Past the cap a match adds no evidence, but swaps some: the whole sitting counts, and not just its start.
    """
    weight = 1.0
    for number in key_pairs(match, lineup, sides):
        side = sides[number]
        pair = _faded_pair(settings, ladder, pairs, side.pair, match.played_at)
        lean = lineup[first_seat(match, sides, number)].half_points / (2 * (match.sides - 1)) - 0.5
        weight = max(0.0, min(1.0, (settings.rematch_cap - pair.load) / 2))
        pair.load, count = pair.load + weight, pair.count + 1.0
        side.swapped, side.sitting_lean = (1 - weight) * pair.load / count, pair.lean
        if match.sides == 2:
            sides[1 - number].swapped, sides[1 - number].sitting_lean = side.swapped, -pair.lean
        pair.count, pair.lean = count, pair.lean + (lean - pair.lean) / count
        lasts = settings.rematch_days * math.log(pair.load / FORGOTTEN)
        pair.expires = ladder.clock // DAY + 1 + int(lasts)
    return weight


@inlined
def swap_of(side: Row, result_lean: float, expected_lean: float) -> float:
    """The surprise that a result adds past the cap: against the sitting's mean, so farming earns nothing.

    It is no more than the surprise against the odds, or a sitting that turned round would overshoot.
    """
    by_sitting, by_odds = result_lean - side.sitting_lean, result_lean - expected_lean
    return side.swapped * min(max(by_sitting, min(by_odds, 0.0)), max(by_odds, 0.0))  # type: ignore[no-any-return]


@inlined
def _faded_pair(settings: Row, ladder: Row, pairs: View, key: int, now: int) -> Row:
    """A row expires by the ladder's clock and not the match's, so that backdated rematches are damped too,
    and so that the moment at which an expired row is reused changes nothing.
    """
    row = find(pairs, key)
    is_new = row == NONE
    if is_new:
        row = insert(pairs, key)
    touch(pairs, row)
    pair = pairs.rows[row]
    if is_new or pair.expires < ladder.clock // DAY:
        pair.load, pair.clock = 0.0, NEVER
    days = days_since(pair.clock, now)
    if days > 0:
        kept = math.exp(-days / settings.rematch_days)
        pair.load, pair.count = kept * pair.load, kept * pair.count
    if pair.load < FORGOTTEN:
        pair.load = pair.count = pair.lean = 0.0
    pair.clock = max(pair.clock, now)
    return pair
