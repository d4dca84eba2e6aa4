"""What a solve does to a player: the clipped correction, then the ratchet that raises the floor."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.rating.laplacian import Vector
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.state import State, settings_row
from ladderline.pipeline.rating.tables import Row, Rows
from ladderline.pipeline.rating.units import ORIGIN, POINTS, days_since, halved, logistic
from ladderline.schemas.limits import RATING


class Targets(NamedTuple):
    """What a fit of the ladder's first `matches` matches found for some players, each listed once."""

    players: NDArray[np.int64]
    rating: Vector
    curvature: Vector
    matches: int
    clock: int


def correct(state: State, targets: Targets) -> None:
    """Corrects those who have played since their last correction, and keeps the work of later matches."""
    players, matches, appearances = state.players.rows, state.matches.rows, state.appearances.rows
    _correct_each(settings_row(state.settings), players, matches, appearances, *targets)
    state.players.touch(targets.players)


@kernel
def _correct_each(
    settings_rows: Rows,
    players: Rows,
    matches: Rows,
    appearances: Rows,
    numbers: NDArray[np.int64],
    ratings: Vector,
    curvatures: Vector,
    fitted: int,
    clock: int,
) -> None:
    settings = settings_rows[0]
    reach = settings.max_correction / POINTS
    for at, number in enumerate(numbers):
        player = players[number]
        if player.played_since_solve:
            won = player.won_since_solve
            player.curvature = curvatures[at] * halved(
                days_since(clock, player.clock), settings.score_half_life
            )
            moved = _keep_later_matches(player, settings, matches, appearances, fitted)
            player.rating += min(max(ratings[at] - (player.rating - moved), -reach), reach)
            if won and settings.non_demotion and player.matches >= settings.provisional_matches:
                _raise_floor(player, settings)


@inlined
def _keep_later_matches(player: Row, settings: Row, matches: Rows, appearances: Rows, fitted: int) -> float:
    """Gives the player the curvature and flags of the matches after the fit. Returns their change of θ."""
    player.played_since_solve = player.won_since_solve = False
    moved, at = 0.0, player.last_appearance
    while at >= 0 and appearances[at].match >= fitted:
        own, at = appearances[at], appearances[at].previous
        match = matches[own.match]
        other = appearances[match.first + (match.participants - 1) * (own.side == 0)]
        lead = np.float64(own.rating_before) - other.rating_before
        if match.status & UNCOUNTED or np.isnan(lead):
            continue
        expected = logistic(lead + own.offset)
        kept = halved(days_since(match.played_at, player.clock), settings.score_half_life)
        player.curvature += kept * match.weight * match.importance * expected * (1 - expected)
        player.played_since_solve = True
        player.won_since_solve |= own.half_points == 2
        moved += np.float64(own.rating_after) - own.rating_before
    return moved


@inlined
def _raise_floor(player: Row, settings: Row) -> None:
    """To the tier that θ clears by one standard error, so that luck sets no floor."""
    sure = ORIGIN + POINTS * (player.rating - 1 / math.sqrt(player.curvature + settings.prior_strength))
    boundary = settings.tier_width * np.floor(min(sure, RATING) / settings.tier_width)
    if boundary >= -RATING and boundary > player.floor:
        player.floor = boundary
