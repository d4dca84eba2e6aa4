"""The forecast of a match of any shape: each side sized up, ready for `odds`.

It changes nothing but the workspace, and reads nothing of the result.
"""

import math

from ladderline.pipeline.compiled import inlined, stage
from ladderline.pipeline.rating.calibration import (
    FORMAT_PRIOR,
    opposition,
    tenure,
)
from ladderline.pipeline.rating.context import recall_fits, recall_shared
from ladderline.pipeline.rating.heroes import recall_heroes
from ladderline.pipeline.rating.layouts import SHARE_UNIT, TRAITS
from ladderline.pipeline.rating.lineups import first_seat, per_player, seats_of, side_at
from ladderline.pipeline.rating.odds import lay_out
from ladderline.pipeline.rating.skill import look_at, recall_traits
from ladderline.pipeline.rating.state import Arrays
from ladderline.pipeline.rating.statistics import recall_statistics
from ladderline.pipeline.rating.tables import Row, Rows
from ladderline.pipeline.rating.weights import FORMAT, recall, weight_key
from ladderline.pipeline.rating.workspace import (
    BY_FORMAT,
    FEATURES,
    FIT_ON_MAP,
    FITS,
    HAS_ADVANTAGE,
    IN_PARTY,
    SIZE,
)


@inlined
def _share(own: Row) -> float:
    """A leaver's is whole, so that leaving early saves nothing."""
    return 1.0 if own.left else max(own.share, 1) * SHARE_UNIT


@inlined
def _take_seats(settings: Row, sides: Rows, match: Row, lineup: Rows) -> float:
    """Finds each side's players. Returns what a side's coefficients add up to."""
    sizes = 0.0
    for at in range(match.participants):
        own = lineup[at]
        side = sides[side_at(match, lineup, at)]
        if at == 0 or side_at(match, lineup, at) != side_at(match, lineup, at - 1):
            side.first, side.race, side.size, side.deserted = at, own.race, 0.0, 0
        side.end = at + 1
        side.size += _share(own)
        side.deserted += own.left
        if own.race != side.race:
            side.race = 0
    if match.participants == match.sides:
        return 1.0
    for number in range(match.sides):
        sizes += max(sides[number].size, 1.0)
    return (sizes / match.sides) ** settings.team_exponent  # type: ignore[no-any-return]


@inlined
def _size_up_side(arrays: Arrays, match: Row, lineup: Rows, players: Rows, number: int, scale: float) -> None:
    settings, ladder, work, now = arrays.settings[0], arrays.ladder[0], arrays.work, match.played_at
    side, against = work.sides[number], work.sides[1 - number].race if match.sides == 2 else 0
    side.strength = side.heroes = side.variance = side.by_drift = side.by_start = side.by_stats = 0.0
    side.skill = side.activity = side.opposition = side.tenure = side.gap = 0.0
    for feature in range(FEATURES):
        side.features[feature] = 0.0
    for fit in range(FITS):
        side.fits[fit] = 0.0
    for at in seats_of(match, work.sides, number):
        own, seat, fits = lineup[at], work.seats[at], work.fits[at]
        player = players[at] if len(players) else arrays.players.rows[own.player]
        recall_fits(settings, ladder, arrays.player_weights, match, own, player, against, fits)
        look_at(seat, player, ladder, settings, fits[FIT_ON_MAP], now)
        part = 1.0 if match.participants == match.sides else _share(own) / side.size
        seat.weight = weight = scale * part
        variance = seat.variance
        for fit in range(FITS):
            side.fits[fit] += weight * fits[fit].value
            variance += fits[fit].variance
        # A mean takes over whatever a trait says for long enough. Only the rest is left to explain.
        for trait in range(TRAITS):
            side.features[trait] += weight * (seat.traits[trait] - player.absorbed[trait])
        side.features[IN_PARTY] += part * (own.party > 0)
        side.strength += weight * player.mean
        side.variance += weight * weight * variance
        side.by_drift += weight * player.mean_by_drift
        side.by_start += weight * player.mean_by_start
        side.gap += weight * player.gap
        side.skill += part * player.skill
        faint = part * per_player(match)
        side.activity += faint * seat.busyness
        side.opposition += faint * opposition(player)
        side.tenure += faint * tenure(player, now)
    side.features[HAS_ADVANTAGE] = lineup[first_seat(match, work.sides, number)].advantage
    side.features[SIZE] = math.log(side.size) if side.size > 1 else 0.0


@stage
def size_up(arrays: Arrays, match: Row, lineup: Rows, players: Rows) -> None:
    """Fills the workspace. `players` are the line-up's rows in order, or none to read the state's own."""
    settings, work = arrays.settings[0], arrays.work
    scale = _take_seats(settings, arrays.work.sides, match, lineup)
    for number in range(match.sides):
        _size_up_side(arrays, match, lineup, players, number, scale)
    recall_traits(work.shared, arrays.ladder[0], settings, per_player(match) ** 2)
    recall_shared(settings, arrays.ladder_weights, work, match)
    recall_heroes(settings, arrays.ladder[0], arrays.ladder_weights, work, match, lineup)
    recall_statistics(arrays, match, lineup)
    key = weight_key(FORMAT, 0, match.format, 0)
    recall(
        work.shared[BY_FORMAT],
        arrays.ladder_weights,
        key,
        FORMAT_PRIOR,
        settings.context_days,
        match.played_at,
    )
    for number in range(match.sides):
        side = work.sides[number]
        side.context = side.heroes
        for fit in range(FITS):
            side.context += side.fits[fit]
        for feature in range(TRAITS, FEATURES):
            side.context += work.shared[feature].value * side.features[feature]
        for trait in range(TRAITS):
            side.strength += work.shared[trait].value * side.features[trait]
        side.strength += side.context
    lay_out(settings, arrays.ladder[0], work, match)
