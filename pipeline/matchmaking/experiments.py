"""The numerical experiments of the two papers."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from scipy.optimize import minimize_scalar

from ladderline.pipeline.matchmaking import kinetic, particles, theory

_PERSISTENCE, _NOISE, _GAIN, _PERIODS = 0.99, 1.0, 0.1, 100


class Convergence(Struct, frozen=True):
    """Nozawa §4.1. Paths start at period 1, and errors are root mean squares over periods and seeds."""

    theory: list[float]
    paths: dict[int, list[float]]
    errors: dict[int, float]
    slope: float


class Ceiling(Struct, frozen=True):
    """Nozawa §4.2: the ceiling at each noise, for each persistence."""

    noise: list[float]
    accuracy: dict[float, list[float]]


class Invariance(Struct, frozen=True):
    """Nozawa §4.3: paths of accuracy for each sorting, and the most that they differ."""

    matched_scale: dict[float, list[float]]
    fixed_scale: dict[float, list[float]]
    matched_difference: float
    fixed_difference: float


class PhaseTransition(Struct, frozen=True):
    """Nozawa §3.5: the best sorting at each accuracy, by the formula and by a search of welfare."""

    sort_cost: float
    accuracy: list[float]
    formula: list[float]
    searched: list[float]


class KineticCase(Struct, frozen=True):
    """Four players under Jabin and Junca's model. `ratings` has a row for each time."""

    strength: list[float]
    times: list[float]
    ratings: list[list[float]]
    energy: list[float]


class Experiments(Struct, frozen=True):
    convergence: Convergence
    ceiling: Ceiling
    invariance: Invariance
    phase_transition: PhaseTransition
    kinetic: dict[str, KineticCase]


def _mean_field_path(start: float, sorting: float, matched: bool) -> list[float]:
    path = [start]
    for _ in range(_PERIODS):
        gain, scale = (theory.optimal_gain(path[-1], _NOISE), path[-1]) if matched else (_GAIN, 1.0)
        path.append(theory.transition(path[-1], gain, sorting, scale, _PERSISTENCE, _NOISE))
    return path[1:]


def _particle_path(players: int, seed: int) -> np.ndarray:
    rng = particles.generator(seed)
    rules = particles.Rules(particles.SCORES, _PERSISTENCE, 0.0, _GAIN, scale=1.0, noise=_NOISE)
    return particles.simulate(*particles.population(players, 0.0, rng), rules, _PERIODS, rng).accuracy


def convergence(sizes: Sequence[int] = (100, 1_000, 10_000), seeds: int = 10) -> Convergence:
    limit = _mean_field_path(0.0, 0.0, matched=False)
    runs = {size: np.array([_particle_path(size, seed) for seed in range(seeds)]) for size in sizes}
    errors = {size: math.sqrt(np.mean((paths - limit) ** 2)) for size, paths in runs.items()}
    slope = np.polyfit(np.log(sizes), np.log(list(errors.values())), 1)[0]
    return Convergence(limit, {size: paths[0].tolist() for size, paths in runs.items()}, errors, float(slope))


def ceiling() -> Ceiling:
    noises = [step / 10 for step in range(1, 51)]
    return Ceiling(
        noises, {kept: [theory.ceiling(kept, n) for n in noises] for kept in (1.0, 0.995, 0.99, 0.95)}
    )


def invariance() -> Invariance:
    matched, fixed = (
        {sorting: _mean_field_path(0.1, sorting, scaled) for sorting in (0.0, 0.5, 0.9)}
        for scaled in (True, False)
    )
    return Invariance(
        matched, fixed, *(float(np.ptp(list(p.values()), axis=0).max()) for p in (matched, fixed))
    )


def _searched_sorting(accuracy: float, sort_cost: float) -> float:
    best = minimize_scalar(
        lambda sorting: -theory.welfare(accuracy, sorting, sort_cost), bounds=(0, 1), options={"xatol": 1e-9}
    )
    return float(best.x)


def phase_transition(sort_cost: float = 0.04) -> PhaseTransition:
    accuracies = [step / 100 for step in range(101)]
    return PhaseTransition(
        sort_cost,
        accuracies,
        [theory.optimal_sorting(accuracy, sort_cost) for accuracy in accuracies],
        [_searched_sorting(accuracy, sort_cost) for accuracy in accuracies],
    )


def _kinetic_case(meeting: kinetic.Meeting, strength: list[float], start: list[float]) -> KineticCase:
    times = np.arange(121) / 2
    ratings = kinetic.evolve(np.array(start), np.array(strength), meeting, times)
    return KineticCase(
        strength, times.tolist(), ratings.tolist(), kinetic.energy(ratings, np.array(strength)).tolist()
    )


def kinetic_cases() -> dict[str, KineticCase]:
    return {
        "all meet all": _kinetic_case(kinetic.all_meet, [-1.5, -0.5, 0.5, 1.5], [0.0] * 4),
        "islands": _kinetic_case(kinetic.within(1), [-0.25, 0.25, -0.5, 0.0], [-1.0, -1.0, 1.0, 1.0]),
        "splits by itself": _kinetic_case(kinetic.within(1), [-1.25, -0.75, 0.75, 1.25], [0.0] * 4),
    }


def run_experiments() -> Experiments:
    return Experiments(convergence(), ceiling(), invariance(), phase_transition(), kinetic_cases())
