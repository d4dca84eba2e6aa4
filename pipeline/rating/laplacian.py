"""Linear systems on the match graph. The fit's Newton step and PageRank are both of this kind."""

import numpy as np
from numpy.typing import NDArray

from pipeline.compiled import allocating_kernel, inlined, kernel
from pipeline.rating.tables import Rows
from schemas.errors import ServiceError

Vector = NDArray[np.float64]  # a number for each player

# Two players may be joined by several edges. The numbers are unsigned so that indexing needs no sign test.
EDGE = np.dtype([("a", "u4"), ("b", "u4"), ("weight", "f8")])

_MOST_ITERATIONS = 5_000


class NotConvergedError(ServiceError):
    """The solve found no answer that can be trusted. Nothing of it may be published."""


@kernel
def sum_degrees(edges: Rows, degrees: Vector) -> None:
    degrees[:] = 0.0
    for edge in edges:
        degrees[edge.a] += edge.weight
        degrees[edge.b] += edge.weight


@inlined
def _multiply(edges: Rows, tether: Vector, x: Vector, product: Vector) -> float:
    """Sets `product` to (L + tether)·x, and returns x·product."""
    for player in range(len(x)):
        product[player] = tether[player] * x[player]
    for edge in edges:
        a, b = edge.a, edge.b
        flow = edge.weight * (x[a] - x[b])
        product[a] += flow
        product[b] -= flow
    energy = 0.0
    for player in range(len(x)):
        energy += x[player] * product[player]
    return energy


@allocating_kernel
def solve_tethered(
    edges: Rows, degrees: Vector, tether: Vector, force: Vector, slack: float
) -> tuple[Vector, bool]:
    """Solves (L + tether)·x = force by diagonally preconditioned conjugate gradients.

    L is the Laplacian of `edges`, and `tether` a positive diagonal. Returns x, and whether every player's
    residual came within `slack`.
    """
    count = len(force)
    x, direction, product = np.zeros(count), np.zeros(count), np.empty(count)
    residual, scale = np.empty(count), np.empty(count)
    size = 0.0
    for player in range(count):
        residual[player], scale[player] = force[player], 1 / (degrees[player] + tether[player])
        size += residual[player] ** 2 * scale[player]
    kept = 0.0
    for _ in range(_MOST_ITERATIONS):
        if not size > 0:
            return x, size == 0
        for player in range(count):
            direction[player] = scale[player] * residual[player] + kept * direction[player]
        stride = size / _multiply(edges, tether, direction, product)
        last_size, size, outside = size, 0.0, 0
        for player in range(count):
            x[player] += stride * direction[player]
            residual[player] -= stride * product[player]
            size += residual[player] ** 2 * scale[player]
            outside += not abs(residual[player]) <= slack
        if not outside:
            return x, True
        kept = size / last_size
    return x, False
