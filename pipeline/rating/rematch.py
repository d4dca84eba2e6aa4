"""The rematch weight: the more two players have just played each other, the less the next match says."""

import math

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.tables import NONE, Row, View, find, insert, touch
from ladderline.pipeline.rating.units import NEVER, days_since

FORGOTTEN = 0.01  # a load below this is dropped


@inlined
def rematch_weight(pairs: View, settings: Row, a: int, b: int, now: int, ladder_clock: int) -> float:
    """The weight (w) of a match between `a` and `b` at `now`, which is added to the pair's load.

    A row expires by the ladder's clock and not the match's, so that backdated rematches are damped too,
    and so that the moment at which an expired row is reused changes nothing.
    """
    key = (min(a, b) << 32) | max(a, b)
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
