"""Anchors: the best-connected recent players, whose mean holds the ladder in place."""

import math

import numpy as np
from numpy.typing import NDArray

from pipeline.compiled import allocating_kernel, kernel
from pipeline.rating.evidence import weight_at
from pipeline.rating.laplacian import EDGE, NotConvergedError, Vector, solve_tethered, sum_degrees
from pipeline.rating.tables import Rows

FEWEST_ANCHORS = 3
_SLACK = 1e-10
_TIE = 1e-7  # ranks this close, in proportion, are equal


def recent_graph(matches: Rows, appearances: Rows, since: int, clock: int, half_life: float) -> Rows:
    """An edge for each match played from `since` on that has weight. `half_life` is in microseconds."""
    edges = np.empty(len(matches), EDGE)
    return edges[: _fill_graph(matches, appearances, since, clock, half_life, edges)]


@kernel
def _fill_graph(
    matches: Rows, appearances: Rows, since: int, clock: int, half_life: float, edges: Rows
) -> int:
    count = 0
    for row, match in enumerate(matches):
        weight = weight_at(match, clock, half_life) if match.played_at >= since else 0.0
        if weight > 0:
            edge = edges[count]
            edge.a, edge.b, edge.weight = appearances[2 * row].player, appearances[2 * row + 1].player, weight
            count += 1
    return count


def page_rank(edges: Rows, players: int, damping: float) -> Vector:
    """Each player's PageRank in the undirected graph, with a mean of 1 over those who have an edge, else 0.

    It overwrites the edges' weights.
    """
    ranks, converged = _page_rank(edges, players, damping)
    if not converged:
        raise NotConvergedError("the anchors' PageRank did not converge")
    return ranks


@allocating_kernel
def _page_rank(edges: Rows, players: int, damping: float) -> tuple[Vector, bool]:
    """With D the degrees, the ranks are D·x where (αL + (1 − α)·D)·x = 1 − α.

    That system is symmetric, so it takes a quarter of the passes that power iteration does.
    """
    degrees, damped, tether, force = np.empty(players), np.empty(players), np.ones(players), np.zeros(players)
    sum_degrees(edges, degrees)
    for edge in edges:
        edge.weight *= damping
    for player, degree in enumerate(degrees):
        damped[player] = damping * degree
        if degree > 0:
            tether[player], force[player] = (1 - damping) * degree, 1 - damping
    ranks, converged = solve_tethered(edges, damped, tether, force, _SLACK * (1 - damping))
    for player, degree in enumerate(degrees):
        ranks[player] *= degree
    return ranks, converged


def top_ranked(ranks: Vector, share: float) -> NDArray[np.intp]:
    """The top `share` of the ranked players, and all who tie with the last, since no order is fair to them."""
    ranked = ranks[ranks > 0]
    if not len(ranked):
        return np.zeros(0, np.intp)
    # Rounded first, because 0.1 × 30 is a little over 3.
    count = min(max(math.ceil(round(share * len(ranked), 9)), FEWEST_ANCHORS), len(ranked))
    ranked.partition(-count)
    return (ranks >= ranked[-count] * (1 - _TIE)).nonzero()[0]
