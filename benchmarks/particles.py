"""The particle system, beside the same steps in plain numpy. Each time is the least of several runs."""

import math
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.matchmaking.particles import SCORES, Path, Rules, generator, population, simulate

RULES = Rules(SCORES, persistence=0.99, sorting=0.5, gain=0.1, scale=1.0, noise=1.0)
_RUNS = 5

Vector = NDArray[np.float64]


def in_numpy(skill: Vector, rating: Vector, rules: Rules, periods: int, rng: np.random.Generator) -> Path:
    players, half = len(skill), len(skill) // 2
    path = Path(np.empty(periods), np.empty(periods))
    for period in range(periods):
        rating = (rating - rating.mean()) * (rules.scale / rating.std())
        order = rng.permutation(players)
        a, b = order[:half], order[half : 2 * half]
        blur = rng.normal(0, rules.scale * math.sqrt(1 - rules.sorting**2), half)
        a, b = a[np.argsort(rules.sorting * rating[a] + blur)], b[np.argsort(rating[b])]
        gap = rating[a] - rating[b]
        step = rules.gain * (skill[a] - skill[b] + rng.normal(0, math.sqrt(rules.noise), half) - gap)
        rating[a] += step
        rating[b] -= step
        skill = rules.persistence * skill + rng.normal(0, math.sqrt(1 - rules.persistence**2), players)
        path.sorting[period] = 1 - np.mean(gap**2) / (2 * rules.scale**2)
        path.accuracy[period] = np.corrcoef(skill, rating)[0, 1]
    return path


def _timed(run: Callable[..., Path], players: int, periods: int) -> tuple[float, Path]:
    rng = generator(0)
    skill, rating = population(players, 0.0, rng)
    started = time.process_time()
    path = run(skill, rating, RULES, periods, rng)
    return time.process_time() - started, path


def beside_numpy(players: int = 100_000, periods: int = 100) -> float:
    """How many times faster the compiled kernel is, in CPU time. Both use the same kind of generator."""
    seconds = []
    for name, run in (("compiled", simulate), ("numpy", in_numpy)):
        least, path = min((_timed(run, players, periods) for _ in range(_RUNS)), key=lambda timed: timed[0])
        seconds.append(least)
        print(
            f"{name}: {players:,} players, {periods} periods, {least:.3f} CPU s; "
            f"accuracy {path.accuracy[-1]:.3f}, sorting {path.sorting.mean():.3f}"
        )
    ratio = seconds[1] / seconds[0]
    print(f"The compiled particles are {ratio:.1f} times faster")
    return ratio


if __name__ == "__main__":
    beside_numpy()
