"""Linear systems on the match graph. The fit's Newton step and PageRank are both of this kind."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import allocating_kernel, inlined
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas.errors import ServiceError

Vector = NDArray[np.float64]  # a number for each player

# Two players may be joined by several edges. The numbers are unsigned so that indexing needs no sign test.
EDGE = np.dtype([("a", "u4"), ("b", "u4"), ("weight", "f4")])
# Side by side, so that a player costs one cache miss.
_PROBE = np.dtype([("direction", "f8"), ("product", "f8")])

_MOST_ITERATIONS = 5_000


class NotConvergedError(ServiceError):
    """The solve found no answer that can be trusted. Nothing of it may be published."""


@inlined
def _multiply(edges: Rows, probes: Rows) -> float:
    """Adds L·direction to the products, and returns direction·product."""
    for edge in edges:
        a, b = probes[edge.a], probes[edge.b]
        flow = edge.weight * (a.direction - b.direction)
        a.product += flow
        b.product -= flow
    energy = 0.0
    for probe in probes:
        energy += probe.direction * probe.product
    return energy


@allocating_kernel
def solve_tethered(
    edges: Rows, degrees: Vector, tether: Vector, force: Vector, slack: float
) -> tuple[Vector, bool]:
    """Solves (L + tether)·x = force by diagonally preconditioned conjugate gradients.

    L is the Laplacian of `edges`, and `tether` a positive diagonal. Returns x, and whether every player's
    residual came within `slack`. The residual is left in `force`.
    """
    count = len(force)
    x, scale = np.zeros(count), np.empty(count)
    probes: Rows = np.zeros(count, _PROBE)
    size = kept = 0.0
    for player in range(count):
        scale[player] = 1 / (degrees[player] + tether[player])
        size += force[player] ** 2 * scale[player]
    for _ in range(_MOST_ITERATIONS):
        if not size > 0:
            return x, size == 0
        for player, probe in enumerate(probes):
            probe.direction = scale[player] * force[player] + kept * probe.direction
            probe.product = tether[player] * probe.direction
        stride = size / _multiply(edges, probes)
        last_size, size, outside = size, 0.0, 0
        for player, probe in enumerate(probes):
            x[player] += stride * probe.direction
            force[player] -= stride * probe.product
            size += force[player] ** 2 * scale[player]
            outside += not abs(force[player]) <= slack
        if not outside:
            return x, True
        kept = size / last_size
    return x, False
