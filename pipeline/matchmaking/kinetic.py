"""Jabin and Junca's kinetic model of Elo (equations 1.3 to 1.5), solved by particles."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp

from ladderline.pipeline.matchmaking.islands import FEWEST_PLAYERS, ISLAND_CONDUCTANCE
from ladderline.pipeline.rating.units import POINTS, to_points
from ladderline.schemas.policy import Forecast

Vector = NDArray[np.float64]
Meeting = Callable[[Vector], Vector]  # w: how often players this far apart in rating meet

HORIZON = 1_000.0  # matches a player
_PARTICLES = 300
_STRETCH = 0.1


def all_meet(gap: Vector) -> Vector:
    return np.ones_like(gap)


def within(window: float) -> Meeting:
    """Players meet less often as their gap grows, and never from `window` on."""
    return lambda gap: np.maximum(1 - (gap / window) ** 2, 0)


def _gaps(values: Vector) -> Vector:
    return values[:, None] - values


def evolve(
    rating: Vector, strength: Vector, meeting: Meeting, times: Vector, tolerance: float = 1e-9
) -> Vector:
    """The ratings of equally weighted particles at each of `times`, a row each. All are in log-odds."""
    true_score = np.tanh(_gaps(strength) / 2)

    def velocity(_time: float, now: Vector) -> Vector:
        gaps = _gaps(now)
        speed: Vector = (meeting(gaps) * (true_score - np.tanh(gaps / 2))).mean(axis=1)
        return speed

    solution = solve_ivp(velocity, (0, times[-1]), rating, t_eval=times, rtol=tolerance, atol=tolerance)
    if not solution.success:
        raise ArithmeticError(f"the kinetic model could not be solved: {solution.message}")
    return np.asarray(solution.y.T)


def energy(ratings: Vector, strength: Vector) -> Vector:
    """The mean square error of each row of ratings (E). It never rises."""
    return np.asarray(np.mean((ratings - strength) ** 2, axis=-1))


def _half_life(ratings: Vector, strength: Vector, matches: Vector) -> float | None:
    error = np.sqrt(energy(ratings, strength))
    if error[0] == 0 or error[-1] > error[0] / 2:
        return None
    return float(np.interp(-error[0] / 2, -error, matches))


def _split(rating: Vector, meeting: Meeting) -> float | None:
    """The rating at which the particles fall into islands, by the rule that a real ladder is held to."""
    rating = np.sort(rating)
    rates = meeting(_gaps(rating))
    np.fill_diagonal(rates, 0)
    below = np.cumsum(rates.sum(axis=1))
    crossing = below - 2 * np.cumsum(np.tril(rates).sum(axis=1))
    conductance = crossing / np.maximum(np.minimum(below, below[-1] - below), 1e-12)
    cuts = np.arange(FEWEST_PLAYERS - 1, len(rating) - FEWEST_PLAYERS)
    if not len(cuts) or conductance[cuts].min() >= ISLAND_CONDUCTANCE:
        return None
    cut = cuts[conductance[cuts].argmin()]
    return float(rating[cut] + rating[cut + 1]) / 2


def forecast(skills: Vector, error: float, window: float, elo_k: float) -> Forecast:
    """What a search `window`, in points, does to players whose skills are each off by about `error`."""
    count = min(len(skills), _PARTICLES)
    rating = np.quantile(skills, (np.arange(count) + 0.5) / count, method="nearest")
    meeting = within(window / POINTS)
    matches = np.append(0, np.geomspace(1, HORIZON, 60))
    # A match moves a rating by K/2 of the centred score, and in unit time a player has mean(w) matches.
    times = matches * elo_k / POINTS / 2 / float(meeting(_gaps(rating)).mean())

    slips = np.random.default_rng(0).normal(0, error, count)
    scattered = rating + slips - slips.mean()
    stretched = rating + _STRETCH * (rating - rating.mean())
    path = evolve(rating, scattered, meeting, times, 1e-3)
    split = _split(path[-1], meeting)
    return Forecast(
        window=window,
        horizon=HORIZON,
        error_half_life=_half_life(path, scattered, matches),
        stretch_half_life=_half_life(evolve(rating, stretched, meeting, times, 1e-4), stretched, matches),
        splits=split is not None,
        split_at=None if split is None else to_points(split),
    )
