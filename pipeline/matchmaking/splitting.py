"""Splits a lobby's parties into the sides whose chances are most even."""

import random
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

EXACT_PARTIES = 12  # up to here every split is tried, which is at most 15,400
EXACT_PARTIES_OF_TWO_SIDES = 16  # 6,435 splits
_AS_EVEN = 0.005  # between the best and the worst chance; rematches decide among splits this close
_STALLS = 25
_BYTE_BITS = np.arange(256)[:, None] >> np.arange(8) & 1


def chances(strengths: Vector) -> Vector:
    """Each side's chance of coming first, from log-odds along the first axis."""
    odds = np.exp(strengths - strengths.max(0))
    return np.asarray(odds / odds.sum(0))


@lru_cache(512)
def _ways(sizes: tuple[int, ...], rooms: tuple[int, ...], alike: bool) -> NDArray[np.uint16]:
    """Each way to fill the rooms, as a column with a bit mask of parties for each room.

    Rooms that are `alike` are opened in order, so that no split is listed twice.
    """
    masks, free = np.zeros((1, len(rooms)), np.uint16), np.array([rooms])
    for party, size in enumerate(sizes):
        fits = free >= size
        if alike:
            fits[:, 1:] &= masks[:, :-1] > 0
        way, room = np.nonzero(fits)
        masks, free, each = masks[way], free[way], np.arange(len(way))
        masks[each, room] |= 1 << party
        free[each, room] -= size
    return np.ascontiguousarray(masks.T)


def _totals(masks: NDArray[np.uint16], values: Sequence[float]) -> Vector:
    low, high = (_BYTE_BITS[:, : len(part)] @ np.array(part) for part in (values[:8], values[8:]))
    return np.asarray((high[:, None] + low).take(masks))


def _members(masks: NDArray[np.uint16], parties: Sequence[int]) -> list[list[int]]:
    return [[party for bit, party in enumerate(parties) if mask >> bit & 1] for mask in masks.tolist()]


def _best_of_all(
    packed: list[list[int]], sizes: Sequence[int], worth: Sequence[float], rivals: Sequence[tuple[int, int]]
) -> list[list[int]]:
    parties = sorted((party for side in packed for party in side), key=lambda party: -sizes[party])
    rooms = (sum(sizes[party] for party in packed[0]),) * len(packed)
    ways = _ways(tuple(sizes[party] for party in parties), rooms, alike=True)
    cost = np.ptp(chances(_totals(ways, [worth[party] for party in parties])), axis=0)
    close = np.flatnonzero(cost <= cost.min() + _AS_EVEN)
    ways, cost = ways[:, close], cost[close]
    for pair in rivals:
        if all(party in parties for party in pair):
            both = sum(1 << parties.index(party) for party in pair)
            cost += ((ways & both) != both).all(0)
    return _members(ways[:, cost.argmin()], parties)


def _level_pair(
    pair: Sequence[list[int]], sizes: Sequence[int], worth: Sequence[float], rng: random.Random
) -> list[list[int]]:
    """Deals some parties of two sides again, in the way that leaves the sides closest."""
    mixed = [rng.sample(side, len(side)) for side in pair]
    half = EXACT_PARTIES // 2
    kept, moved = [side[half:] for side in mixed], [side[:half] for side in mixed]
    parties = sorted(moved[0] + moved[1], key=lambda party: -sizes[party])
    rooms = tuple(sum(sizes[party] for party in side) for side in moved)
    ways = _ways(tuple(sizes[party] for party in parties), rooms, alike=False)
    first, second = _totals(ways, [worth[party] for party in parties])
    lead = sum(worth[party] for party in kept[0]) - sum(worth[party] for party in kept[1])
    dealt = _members(ways[:, np.abs(lead + first - second).argmin()], parties)
    return [kept[0] + dealt[0], kept[1] + dealt[1]]


def _search(packed: list[list[int]], sizes: Sequence[int], worth: Sequence[float]) -> list[list[int]]:
    """Levels the strongest or the weakest side with one or two others, until that stops helping."""
    rng, sides = random.Random(0), list(packed)

    def strength(side: list[int]) -> float:
        return sum(worth[party] for party in side)

    strengths = np.array(list(map(strength, sides)))
    best, least, stalls = packed, np.ptp(chances(strengths)), 0
    while least > _AS_EVEN and stalls < _STALLS * min(len(sides), 4):
        stalls += 1
        first = int(strengths.argmax() if stalls % 2 else strengths.argmin())
        steps = rng.sample(range(1, len(sides)), min(2, len(sides) - 1))
        group = [first, *((first + step) % len(sides) for step in steps)]
        if len(group) > 2 and sum(len(sides[side]) for side in group) <= EXACT_PARTIES:
            dealt = _best_of_all([sides[side] for side in group], sizes, worth, ())
        else:
            # Three sides can be stuck where no two can do better, so now and then two are dealt blindly.
            by = [rng.random() for _ in worth] if len(group) > 2 and stalls % 16 == 0 else worth
            dealt = _level_pair([sides[side] for side in group[:2]], sizes, by, rng)
        for side, parties in zip(group, dealt, strict=False):
            sides[side], strengths[side] = parties, strength(parties)
        if (cost := np.ptp(chances(strengths))) < least:
            best, least, stalls = list(sides), cost, stalls if cost > least - _AS_EVEN / 10 else 0
    return best


def split(
    packed: list[list[int]],
    sizes: Sequence[int],
    worth: Sequence[float],
    rivals: Sequence[tuple[int, int]] = (),
) -> list[list[int]]:
    """The parties of `packed`, whose sides are equal in size, dealt again as evenly as they can be.

    A party's `worth` is what it adds to its side, in log-odds. Where every split is tried, `rivals`
    share a side if that costs next to nothing.
    """
    count = sum(map(len, packed))
    if len(packed) in (1, count):
        return packed
    if count <= (EXACT_PARTIES_OF_TWO_SIDES if len(packed) == 2 else EXACT_PARTIES):
        return _best_of_all(packed, sizes, worth, rivals)
    return _search(packed, sizes, worth)
