"""The solve's last step, which moves whole leagues at once, and judges newcomers by the company they keep.

The smoother draws every player toward 0, so a league's players together hold it level with every other. And a
newcomer to a strong league is taken for weak, so their team-mates get the credit for the side's results. Here
a player is drawn toward those in their first matches instead. That needs no list of leagues.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.history import spans, starts_of
from ladderline.pipeline.rating.laplacian import Vector
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas import limits

EARLY_MATCHES = 20  # the other players in so many of a player's first matches are their company
# An unseeded player starts near the mean of their company and of two average players. Those two keep a few
# friends from floating free of the ladder. Of the company, so many different players count at most.
_AVERAGE_PLAYERS, _MOST_MET = 2, 18
COMPANY_VARIANCE = 0.15  # of the start, about that mean
_ITERATIONS = 16
_SETTLED = 1e-12

Operator = Callable[[Vector], Vector]


def league_shifts(
    games: Rows, links: Rows, smoothed: Rows, starts: Vector, seeds: Rows, unseeded: NDArray[np.bool_]
) -> Vector:
    """What to add to each player's smoothed skill, at all times alike. The tables are the smoother's.

    `starts` are the smoothed skills at each player's first match, and `seeds` the beliefs before it.
    This is one Newton step, by conjugate gradients. Sweeps would need hundreds of passes to move a league,
    since each player is held in place by their many matches at home.
    """
    count, early_games = len(starts), games.compress(games["has_early"])
    precision = 1 / np.where(unseeded, COMPANY_VARIANCE, seeds["variance"])
    met = np.zeros(count, np.int64)
    _count_company(early_games, links, np.empty((count, _MOST_MET), np.uint32), met)
    likeness = unseeded * met / (met + _AVERAGE_PLAYERS) / np.maximum(smoothed["early"], 1)
    sides, (of_company, to_company) = np.empty(limits.PARTICIPANTS), _company_of(early_games, links, count)

    def prior_force(leads: Vector) -> Vector:
        """From how far each player is above where their prior has them. It pulls their company too."""
        force = -precision * leads
        return force - to_company(likeness * force)

    def resistance(shifts: Vector) -> Vector:
        force = -prior_force(shifts - likeness * of_company(shifts))
        _add_resistance(games, links, shifts, force, sides)
        return force

    force = smoothed["force"] + prior_force(starts - seeds["mean"] - likeness * smoothed["company"])
    scale = 1 / (smoothed["information"] + precision)
    shifts, direction, size = np.zeros(count), np.zeros(count), 1.0
    for _ in range(_ITERATIONS):
        last_size, size = size, (scale * force**2).sum()
        if not size > _SETTLED:
            break
        direction = scale * force + size / last_size * direction
        resisted = resistance(direction)
        stride = size / (direction * resisted).sum()
        shifts += stride * direction
        force -= stride * resisted
    return shifts


@kernel
def _count_company(games: Rows, links: Rows, whom: NDArray[np.uint32], met: NDArray[np.int64]) -> None:
    """Lists and counts the different players in each one's company, up to _MOST_MET."""
    for number in range(len(games)):
        game = games[number]
        for at in range(game.first, game.end):
            player = links[at].player
            for other in range(game.first, game.end):
                if not links[at].is_early or met[player] == _MOST_MET:
                    break
                is_new = other != at
                for known in range(met[player]):
                    is_new &= whom[player, known] != links[other].player
                whom[player, met[player]] = links[other].player
                met[player] += is_new


def _company_of(games: Rows, links: Rows, players: int) -> tuple[Operator, Operator]:
    """What sums, over each player's early matches, the mean of the others' values; and its transpose."""
    from scipy.sparse import csr_array  # which a history too short to be solved need not load

    sizes = games["end"] - games["first"]
    seats, shape = spans(games["first"], sizes), (len(games), players)
    places = links["player"][seats].astype(np.int32), starts_of(sizes).astype(np.int32)
    everyone = csr_array((np.ones(len(seats)), *places), shape)
    early = csr_array((links["is_early"][seats] / np.repeat(sizes - 1.0, sizes), *places), shape)
    to_everyone, to_early, own = everyone.T, early.T, early.sum(axis=0)
    return (
        lambda values: to_early @ (everyone @ values) - own * values,
        lambda values: to_everyone @ (early @ values) - own * values,
    )


@kernel
def _add_resistance(
    games: Rows, links: Rows, shifts: Vector, sums: Vector, sides: NDArray[np.float64]
) -> None:
    """Adds the results' curvature times the shifts."""
    for number in range(len(games)):
        game, total = games[number], 0.0
        if game.end - game.first == 2:
            a, b = links[game.first].player, links[game.first + 1].player
            flow = game.information * (shifts[a] - shifts[b])
            sums[a] += flow
            sums[b] -= flow
            continue
        for side in range(game.sides):
            sides[side] = 0.0
        for at in range(game.first, game.end):
            shift = links[at].coefficient * shifts[links[at].player]
            sides[links[at].side] += shift
            total += shift
        each = game.information / (game.sides - 1.0)
        for at in range(game.first, game.end):
            link = links[at]
            sums[link.player] += each * link.coefficient * (game.sides * sides[link.side] - total)
