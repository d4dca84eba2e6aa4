"""Finds groups that hardly meet the rest of the ladder, as narrow cuts of the match graph."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackNoConvergence, eigsh

from ladderline.pipeline.matchmaking.recent import Matches

ISLAND_CONDUCTANCE = 0.005
FEWEST_PLAYERS = 10
FEWEST_APPEARANCES = 20  # on average, of an island's players
MOST_ISLANDS = 100
_MOST_SWEEPS = 16
_DENSE_PLAYERS = 100
_EIGEN_RESTARTS = 30

Players = NDArray[np.int64]


@dataclass(frozen=True)
class _Graph:
    """The recent matches. An appearance is half a meeting with one opponent, held in each direction."""

    counts: sparse.csr_array
    appearances: NDArray[np.float64]  # each player's meetings
    skill: NDArray[np.float64]
    fewest_players: int

    def is_substantial(
        self, players: NDArray[np.int64], appearances: NDArray[np.floating]
    ) -> NDArray[np.bool_]:
        return (players >= self.fewest_players) & (appearances >= FEWEST_APPEARANCES * players)


def smallest_group(players: int) -> int:
    return max(FEWEST_PLAYERS, math.ceil(players / 1000))


def _eigenvectors(counts: sparse.csr_array) -> Iterator[NDArray[np.float64]]:
    """The top two non-trivial eigenvectors of a connected graph's normalised adjacency, as sweep orders."""
    weight = 1 / np.sqrt(counts.sum(axis=1))
    normalised = sparse.diags_array(weight) @ counts @ sparse.diags_array(weight)
    if len(weight) <= _DENSE_PLAYERS:
        vectors = np.linalg.eigh(normalised.toarray())[1][:, -3:]
    else:
        start = np.random.default_rng(0).random(len(weight))
        try:
            vectors = eigsh(normalised, 3, which="LA", v0=start, tol=1e-3, maxiter=_EIGEN_RESTARTS)[1]
        except ArpackNoConvergence as stopped:
            # An island's eigenvalue stands apart from the crowd of others, so it converges first.
            vectors = stopped.eigenvectors
    for vector in vectors.T:
        order = vector * weight
        if np.ptp(order) > 1e-6 * np.abs(order).max():
            yield order


def _narrowest_cut(graph: _Graph, members: Players) -> Players | None:
    """The smaller side of the best cut that makes an island, within one connected group."""
    counts = graph.counts[members][:, members]
    pairs = sparse.triu(counts, format="coo")
    appearances = counts.sum(axis=1)
    sizes = np.arange(1, len(members))
    best, island = ISLAND_CONDUCTANCE, None
    for key in (graph.skill[members], *_eigenvectors(counts)):
        order = np.argsort(key, kind="stable")
        place = np.argsort(order)
        ends = place[pairs.row], place[pairs.col]
        opened = np.bincount(np.minimum(*ends), pairs.data, len(members))
        closed = np.bincount(np.maximum(*ends), pairs.data, len(members))
        crossing, below = np.cumsum(opened - closed)[:-1], np.cumsum(appearances[order])[:-1]
        lower_is_smaller = 2 * below <= appearances.sum()
        volume = np.where(lower_is_smaller, below, appearances.sum() - below)
        size = np.where(lower_is_smaller, sizes, len(members) - sizes)
        conductance = np.where(graph.is_substantial(size, volume), crossing / volume, np.inf)
        cut = int(conductance.argmin())
        if conductance[cut] < best:
            best = conductance[cut]
            island = members[order[: cut + 1] if lower_is_smaller[cut] else order[cut + 1 :]]
    return island


def _components(graph: _Graph, members: Players) -> list[Players]:
    """The connected group with the most appearances, and any others that are large enough to be islands."""
    _, label = connected_components(graph.counts[members][:, members], directed=False)
    volume = np.bincount(label, graph.appearances[members]).astype(np.float64)
    kept = graph.is_substantial(np.bincount(label), volume)
    kept[volume.argmax()] = True
    return [members[label == component] for component in np.flatnonzero(kept)]


def _is_island(graph: _Graph, group: Players) -> bool:
    volume = graph.appearances[group].sum()
    crossing = volume - graph.counts[group][:, group].sum()
    return bool(crossing < ISLAND_CONDUCTANCE * volume and graph.is_substantial(np.array(len(group)), volume))


def find_islands(recent: Matches) -> list[Players]:
    """Each island's players, the largest island first."""
    people = recent.appearances() > 0
    a, b = recent.player, recent.player[recent.opponents()]
    met = people[a] & people[b]
    counts = sparse.csr_array((np.full(met.sum(), 0.5), (a[met], b[met])), shape=(len(people), len(people)))
    counts += counts.T
    appearances = counts.sum(axis=1)
    members = np.flatnonzero(appearances)
    if not len(members):
        return []
    graph = _Graph(counts, appearances, recent.last_skills(), smallest_group(len(members)))

    def volume(group: Players) -> float:
        return float(appearances[group].sum())

    # Both sides of a cut are searched again, the busiest group first.
    waiting, whole = _components(graph, members), []
    for _ in range(_MOST_SWEEPS):
        if not waiting:
            break
        waiting.sort(key=volume)
        group = waiting.pop()
        side = _narrowest_cut(graph, group) if len(group) > graph.fewest_players else None
        if side is None:
            whole.append(group)
        else:
            waiting += _components(graph, side) + _components(graph, np.setdiff1d(group, side))
    _mainland, *others = sorted(whole + waiting, key=volume, reverse=True)
    # A later sweep does not see the matches against the groups already cut off.
    islands = [group for group in others if _is_island(graph, group)]
    return sorted(islands, key=len, reverse=True)[:MOST_ISLANDS]
