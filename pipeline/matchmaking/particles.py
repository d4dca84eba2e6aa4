"""Nozawa's particle system (equations 1 to 6), with Gaussian scores or with wins and losses.

A period is: rescale, match, update, drift, measure. The draws made do not depend on the policy, so runs
from one seed share their skills and their luck.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import allocating_kernel, inlined

SCORES, ELO, FILTER = range(3)


class Rules(NamedTuple):
    """A population and the policy that it plays under."""

    update: int  # SCORES: the paper's linear rule. ELO and FILTER: wins and losses, in log-odds
    persistence: float
    sorting: float
    gain: float = 0.0  # not used by FILTER
    scale: float = 0.0  # 0 leaves the ratings' spread alone
    spread: float = 1.0  # of true skill
    noise: float = 1.0  # used by SCORES only


class Path(NamedTuple):
    """A run's accuracy and sorting in each period."""

    accuracy: NDArray[np.float64]
    sorting: NDArray[np.float64]  # as achieved; 0 while all ratings are equal


class _Swarm(NamedTuple):
    skill: NDArray[np.float64]
    rating: NDArray[np.float64]
    variance: NDArray[np.float64]  # of each player's skill, as FILTER believes it
    order: NDArray[np.uint32]  # the first group, the second group, and a player who sits out


class _Sorter(NamedTuple):
    keys: NDArray[np.float64]
    packed: NDArray[np.uint64]  # the rounded key above the player's number
    spare: NDArray[np.uint64]
    low_counts: NDArray[np.uint32]
    high_counts: NDArray[np.uint32]
    bits: int  # in each of the key's two digits


@inlined
def _to_starts(counts: NDArray[np.uint32]) -> None:
    total = 0
    for digit in range(len(counts)):
        count = counts[digit]
        counts[digit] = total
        total += count


@inlined
def _sort_group(group: NDArray[np.uint32], sorter: _Sorter) -> None:
    """Orders the players by `keys`, in two radix passes.

    A key is rounded to a grid far finer than the spacing of the players, who stay shuffled within a cell.
    """
    keys, packed, spare, low_counts, high_counts, bits = sorter
    least, most = keys[0], keys[0]
    for key in keys:
        least, most = min(least, key), max(most, key)
    if most == least:
        return
    cells = ((1 << 2 * bits) - 1) / (most - least)
    mask, low_shift, high_shift = np.uint64((1 << bits) - 1), np.uint64(32), np.uint64(32 + bits)
    low_counts[:] = 0
    high_counts[:] = 0
    for place in range(len(group)):
        packed[place] = np.uint64(np.int64((keys[place] - least) * cells)) << low_shift | group[place]
    for item in packed:
        low_counts[item >> low_shift & mask] += 1
        high_counts[item >> high_shift] += 1
    _to_starts(low_counts)
    _to_starts(high_counts)
    for item in packed:
        digit = item >> low_shift & mask
        spare[low_counts[digit]] = item
        low_counts[digit] += 1
    for item in spare:
        digit = item >> high_shift
        group[high_counts[digit]] = np.uint32(item)
        high_counts[digit] += 1


@inlined
def _moments(swarm: _Swarm) -> tuple[float, float, float]:
    """The ratings' mean, their standard deviation, and their correlation with skill."""
    x = y = xx = yy = xy = 0.0
    players = len(swarm.skill)
    for player in range(players):
        rating, skill = swarm.rating[player], swarm.skill[player]
        x += rating
        y += skill
        xx += rating * rating
        yy += skill * skill
        xy += rating * skill
    variance = xx - x * x / players
    if variance <= 1e-12 * xx:
        return x / players, 0.0, 0.0
    accuracy = (xy - x * y / players) / math.sqrt(variance * (yy - y * y / players))
    return x / players, math.sqrt(variance / players), accuracy


@inlined
def _rescale(rating: NDArray[np.float64], mean: float, factor: float) -> None:
    for player in range(len(rating)):
        rating[player] = (rating[player] - mean) * factor


@inlined
def _match(swarm: _Swarm, sorter: _Sorter, sorting: float, scale: float, rng: np.random.Generator) -> None:
    """Splits the players at random, and lines the two groups up (equation 3)."""
    order, rating, keys = swarm.order, swarm.rating, sorter.keys
    players, half = len(order), len(keys)
    # Drawing the places from the second group on leaves the first group just as random.
    for place in range(players - 1, half - 1, -1):
        other = np.uint32(rng.random() * (place + 1))
        order[place], order[other] = order[other], order[place]
    first, second = order[:half], order[half : 2 * half]
    blur = math.sqrt(1 - sorting**2) * (scale if scale > 0 else 1.0)
    for place in range(half):
        keys[place] = sorting * rating[first[place]] + blur * rng.standard_normal()
    _sort_group(first, sorter)
    for place in range(half):
        keys[place] = rating[second[place]]
    _sort_group(second, sorter)


@inlined
def _filter_match(
    mean: NDArray[np.float64], variance: NDArray[np.float64], a: int, b: int, outcome: float
) -> float:
    """Learns one result with a Gaussian filter, and returns the chance that it gave side a."""
    shrink = 1 / math.sqrt(1 + math.pi * (variance[a] + variance[b]) / 8)
    chance = 1 / (1 + math.exp(-shrink * (mean[a] - mean[b])))
    mean[a] += variance[a] * shrink * (outcome - chance)
    mean[b] -= variance[b] * shrink * (outcome - chance)
    learned = shrink**2 * chance * (1 - chance)
    variance[a] -= variance[a] ** 2 * learned
    variance[b] -= variance[b] ** 2 * learned
    return chance


@inlined
def _play(swarm: _Swarm, rules: Rules, rng: np.random.Generator) -> float:
    """Plays and rates the lined-up pairs, and returns the mean square of their gaps in rating."""
    skill, rating, variance, order = swarm
    half, luck, squares = len(order) // 2, math.sqrt(rules.noise), 0.0
    for place in range(half):
        a, b = order[place], order[half + place]
        gap, true_gap = rating[a] - rating[b], skill[a] - skill[b]
        squares += gap * gap
        if rules.update == SCORES:
            surprise = true_gap + luck * rng.standard_normal() - gap
        else:
            outcome = 1.0 if rng.random() * (1 + math.exp(-true_gap)) < 1 else 0.0
            if rules.update == FILTER:
                _filter_match(rating, variance, a, b, outcome)
                continue
            surprise = outcome - 1 / (1 + math.exp(-gap))
        rating[a] += rules.gain * surprise
        rating[b] -= rules.gain * surprise
    return squares / half


@inlined
def _drift(swarm: _Swarm, rules: Rules, rng: np.random.Generator) -> None:
    skill, rating, variance, _ = swarm
    kept, prior = rules.persistence, rules.spread**2
    fresh = math.sqrt(prior * (1 - kept**2))
    for player in range(len(skill)):
        skill[player] = kept * skill[player] + fresh * rng.standard_normal()
    if rules.update == FILTER:
        for player in range(len(skill)):
            rating[player] *= kept
            variance[player] = prior + (variance[player] - prior) * kept**2


@allocating_kernel
def _run(swarm: _Swarm, sorter: _Sorter, rules: Rules, path: Path, rng: np.random.Generator) -> None:
    mean, scale, _ = _moments(swarm)
    for period in range(len(path.accuracy)):
        if rules.scale > 0 and scale > 0:
            _rescale(swarm.rating, mean, rules.scale / scale)
            scale = rules.scale
        _match(swarm, sorter, rules.sorting, scale, rng)
        square_gap = _play(swarm, rules, rng)
        path.sorting[period] = 1 - square_gap / (2 * scale**2) if scale > 0 else 0.0
        _drift(swarm, rules, rng)
        mean, scale, path.accuracy[period] = _moments(swarm)


def generator(seed: int) -> np.random.Generator:
    """The quickest of numpy's generators: drawing is most of a period's work."""
    return np.random.Generator(np.random.SFC64(seed))


def population(
    players: int, accuracy: float, rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Skills and ratings of three or more players, with exactly unit variances and this correlation."""
    draws = rng.standard_normal((players, 2))
    skill, other = np.linalg.qr(draws - draws.mean(axis=0))[0].T * math.sqrt(players)
    return skill, accuracy * skill + math.sqrt(1 - accuracy**2) * other


def simulate(
    skill: NDArray[np.float64],
    rating: NDArray[np.float64],
    rules: Rules,
    periods: int,
    rng: np.random.Generator,
) -> Path:
    """Plays `periods` periods from a copy of this population."""
    players, half = len(skill), len(skill) // 2
    unknown = max(rules.spread**2 - float(np.var(rating)), 1e-6)
    swarm = _Swarm(
        np.array(skill, np.float64),
        np.array(rating, np.float64),
        np.full(players, unknown),
        np.arange(players, dtype=np.uint32),
    )
    bits = max(7, (half.bit_length() + 7) // 2)
    sorter = _Sorter(
        np.empty(half),
        np.empty(half, np.uint64),
        np.empty(half, np.uint64),
        np.empty(1 << bits, np.uint32),
        np.empty(1 << bits, np.uint32),
        bits,
    )
    path = Path(np.empty(periods), np.empty(periods))
    # One set of types, so that the kernels are compiled once.
    _run(swarm, sorter, Rules(rules.update, *map(float, rules[1:])), path, rng)
    return path
