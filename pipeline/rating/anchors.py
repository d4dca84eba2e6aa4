"""Anchors: the best-connected recent players, whose mean holds the ladder in place."""

import math

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.rating.evidence import weight_at
from ladderline.pipeline.rating.laplacian import EDGE, NotConvergedError, Vector, solve_tethered
from ladderline.pipeline.rating.tables import Rows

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
        if np.float32(weight) > 0:
            edge = edges[count]
            edge.a, edge.b, edge.weight = appearances[2 * row].player, appearances[2 * row + 1].player, weight
            count += 1
    return count


def page_rank(edges: Rows, players: int, damping: float) -> Vector:
    """Each player's PageRank in the undirected graph: 0 with no edge, and otherwise 1 on average.

    With D the degrees and t = (1 − α)/α, the ranks are D·x where (L + t·D)·x = t. That system is symmetric,
    so it takes fewer passes than power iteration does.
    """
    degrees = np.zeros(players)
    _sum_degrees(edges, degrees)
    linked, teleport = degrees > 0, (1 - damping) / max(damping, _SLACK)
    tether = np.where(linked, teleport * degrees, 1.0)
    x, converged = solve_tethered(edges, degrees, tether, np.where(linked, teleport, 0.0), _SLACK * teleport)
    if not converged:
        raise NotConvergedError("the anchors' PageRank did not converge")
    return degrees * x


@kernel
def _sum_degrees(edges: Rows, degrees: Vector) -> None:
    for edge in edges:
        degrees[edge.a] += edge.weight
        degrees[edge.b] += edge.weight


def top_ranked(ranks: Vector, share: float) -> NDArray[np.intp]:
    """The top `share` of the ranked players, with all who tie for the last place."""
    ranked = ranks[ranks > 0]
    if not len(ranked):
        return np.zeros(0, np.intp)
    # Rounded first, because 0.1 × 30 is a little over 3.
    count = min(max(math.ceil(round(share * len(ranked), 9)), FEWEST_ANCHORS), len(ranked))
    ranked.partition(-count)
    return np.flatnonzero(ranks >= ranked[-count] * (1 - _TIE))
