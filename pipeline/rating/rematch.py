"""The rematch weight: the more the same line-ups have just met, the less the next match says."""

import math

import numpy as np

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.state import Arrays
from ladderline.pipeline.rating.tables import NONE, Row, Rows, View, find, insert, touch
from ladderline.pipeline.rating.units import NEVER, days_since

FORGOTTEN = 0.01  # a load below this is dropped


@inlined
def _mixed(number: np.uint64) -> np.uint64:
    for _ in range(2):
        number = (number ^ (number >> np.uint64(31))) * np.uint64(0xD6E8FEB86659FD93) + np.uint64(0x9E3779B9)
    return number ^ (number >> np.uint64(32))


@inlined
def rematch_weight(arrays: Arrays, match: Row, lineup: Rows) -> float:
    """The weight (w) of the match, which is added to the load of its line-ups."""
    sides, everyone = arrays.work.sides, np.uint64(0)
    for number in range(match.sides):
        side, identity = sides[number], np.uint64(0)
        for at in range(side.first, side.end):
            identity += _mixed(np.uint64(lineup[at].player))
        side.identity, side.swap = identity, 0.0
        everyone += _mixed(identity)
    return _add_load(
        arrays.pairs, arrays.settings[0], np.int64(everyone), match.played_at, arrays.ladder.rows[0].clock
    )


@inlined
def _add_load(pairs: View, settings: Row, key: int, now: int, ladder_clock: int) -> float:
    """A row expires by the ladder's clock and not the match's, so that backdated rematches are damped too,
    and so that the moment at which an expired row is reused changes nothing.
    """
    today = ladder_clock // DAY
    row = find(pairs, key)
    is_new = row == NONE
    if is_new:
        row = insert(pairs, key)
    pair = pairs.rows[row]
    if is_new or pair.expires < today:
        pair.load = 0.0
        pair.clock = NEVER
    days = days_since(pair.clock, now)
    load = pair.load * math.exp(-days / settings.rematch_days) if days > 0 else pair.load
    if load < FORGOTTEN:
        load = 0.0
    weight = max(0.0, min(1.0, (settings.rematch_cap - load) / 2))
    pair.load = load + weight
    pair.clock = max(pair.clock, now)
    pair.expires = today + 1 + int(settings.rematch_days * math.log(pair.load / FORGOTTEN))
    touch(pairs, row)
    return weight
