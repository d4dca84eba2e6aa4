"""Estimates a ladder's skill spread, drift, accuracy and sorting from its results alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit

from ladderline.pipeline.matchmaking.recent import TAIL, Matches, effective_population
from ladderline.pipeline.matchmaking.replay import Replay, Trace
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.policy import Estimates, Shortfall, StandardErrors

FEWEST_MATCHES = 300
FEWEST_APPEARANCES = 10  # for each of the effective population
WIDEST_ERROR = 0.2  # of ln s
_SMALL_POPULATION = 10
_WARM_APPEARANCES = 50  # with fewer, a warm-up cannot stand in for the matches that were not read
_SPREADS = (0.02, 10.0)
_MOST_DRIFT = 1.0
_BLOCKS = 20
_FAR = 1.5

Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Fit:
    """The estimates, and the replay that they were fitted on."""

    estimates: Estimates
    replay: Replay


def _scatter(matches: Matches) -> tuple[Vector, Vector]:
    """Each match's sum of squared skills: as its own variance gives it, and about the mean of all."""
    skill, sizes = matches.skill - matches.skill.mean(), matches.sizes
    squares = matches.totals(skill**2)
    return (squares - matches.totals(skill) ** 2 / sizes) * sizes / (sizes - 1), squares


def sorting_in_use(matches: Matches) -> float:
    """The correlation of the skills in one match (η). Its variance is over appearances, not over players."""
    within, overall = _scatter(matches)
    return 1 - float(within.sum() / overall.sum()) if overall.any() else 0.0


def _step_in_use(recent: Matches) -> float:
    """The median move of a skill from one of a player's matches to the next, for each unit of surprise."""
    player, skill, pairs, strength = (
        recent.player,
        recent.skill,
        recent.pairs(),
        recent.strengths(recent.skill),
    )
    surprise_a, both = pairs.outcome - expit(strength[pairs.a] - strength[pairs.b]), np.r_[pairs.a, pairs.b]
    surprise = (np.bincount(both, np.r_[surprise_a, -surprise_a]) / np.bincount(both))[recent.side_numbers()]
    order = np.argsort(player, kind="stable")
    this, following = order[:-1], order[1:]
    telling = (player[this] == player[following]) & (np.abs(surprise[this]) > 0.1)
    steps = (skill[following] - skill[this])[telling] / surprise[this][telling]
    return max(0.0, float(np.median(steps))) if len(steps) else 0.0


def _centred(values: Vector, group: NDArray[np.int64]) -> Vector:
    """Each value less its group's mean."""
    return values - (np.bincount(group, values) / np.maximum(np.bincount(group), 1))[group]


def _trace(replay: Replay, point: Vector, group: NDArray[np.int64]) -> Trace:
    trace = replay.trace(*_model(point))
    return Trace(_centred(trace.mean, group), trace.variance)


def _pool_variance(trace: Trace) -> float:
    return float(trace.mean.var() + trace.variance.mean())


def _accuracy(trace: Trace) -> float:
    return math.sqrt(trace.mean.var() / _pool_variance(trace))


def _model(point: Vector) -> tuple[float, ...]:
    """The filter's arguments at (ln s, q), or at (ln s, q, atanh of the seeds' accuracy)."""
    return math.exp(point[0]), float(point[1]), *map(math.tanh, point[2:])


def _most_likely(replay: Replay) -> Vector:
    """The search runs on √q, in which the likelihood has a similar shape at any drift, even at none."""

    def point_at(place: Vector) -> Vector:
        log_spread = np.clip(place[0], *np.log(_SPREADS))
        return np.array([log_spread, min((place[1] / 10) ** 2, _MOST_DRIFT), *np.clip(place[2:], -4, 4)])

    start = np.array([0.0, 0.6, 1.2][: 3 if replay.seed_spread else 2])
    best = minimize(
        lambda place: replay.loss(*_model(point_at(place))),
        start,
        method="Nelder-Mead",
        options={
            "initial_simplex": np.vstack([start, start - 0.3 * np.eye(len(start))]),
            "xatol": 0.005,
            "fatol": 0.02,
            "maxfev": 200,
        },
    )
    return point_at(best.x)


def _curvature(function: Callable[[Vector], float], point: Vector, steps: Vector) -> Vector:
    moves, middle = np.diag(steps), function(point)
    along = [function(point + move) + function(point - move) - 2 * middle for move in moves]
    curvature = np.diag(along)
    for i, j in zip(*np.triu_indices(len(point), 1), strict=True):
        both = function(point + moves[i] + moves[j]) + function(point - moves[i] - moves[j]) - 2 * middle
        curvature[i, j] = curvature[j, i] = (both - along[i] - along[j]) / 2
    return curvature / np.outer(steps, steps)


def _steps(point: Vector, periods: float) -> Vector:
    """Differences small enough to be local, and large enough for the drift to show in `periods`."""
    return np.array([0.02, max(0.1 * point[1], 0.01 / periods), 0.02][: len(point)])


def _covariance(replay: Replay, point: Vector, steps: Vector) -> Vector | None:
    """The fit's covariance, from the likelihood's curvature. None if no spread is singled out."""
    inside = point.copy()
    inside[1] = max(point[1], steps[1])
    curvature = _curvature(lambda at: replay.loss(*_model(at)), inside, steps)
    if np.linalg.eigvalsh(curvature * np.outer(steps, steps))[0] <= 0 and point[1] < steps[1]:
        # Against the bound q = 0 the likelihood need not curve; its slope says how far q could be.
        slope = (replay.loss(*_model(inside)) - replay.loss(*_model(point))) / (inside[1] - point[1])
        curvature[1, :] = curvature[:, 1] = 0
        curvature[1, 1] = (2 * slope) ** 2
    if np.linalg.eigvalsh(curvature * np.outer(steps, steps))[0] <= 0:
        return None
    return np.linalg.inv(curvature).astype(np.float64)


def _widened(replay: Replay, point: Vector, covariance: Vector) -> Vector:
    """Allows for a likelihood that is flatter at half as large a spread again than its peak suggests.

    Evenly split teams leave such a ridge, along which q·s² is about constant.
    """
    along = point[1] / _FAR**2
    far = minimize_scalar(
        lambda times: replay.loss(_FAR * math.exp(point[0]), times * along, *_model(point)[2:]),
        bounds=(0.5, 2),
        options={"xatol": 0.05},
    )
    variance = math.log(_FAR) ** 2 / (2 * max(far.fun - replay.loss(*_model(point)), 0.01))
    with_spread = covariance[0] / covariance[0, 0]
    return np.asarray(covariance + max(0.0, variance - covariance[0, 0]) * np.outer(with_spread, with_spread))


def _sorting_error(recent: Matches) -> float:
    """The sorting's standard error, from runs of consecutive matches, since a series repeats one gap."""
    squares, spreads = _scatter(recent)
    if not spreads.any():
        return 0.0
    misses = (squares - spreads * squares.sum() / spreads.sum()) / spreads.mean()
    return float(np.std([block.mean() for block in np.array_split(misses, _BLOCKS)], ddof=1)) / math.sqrt(
        _BLOCKS
    )


def _too_uncertain(scored: int, error: float, population: float) -> Shortfall:
    # The error falls at least as fast as 1/√n. Past four times the matches, that is only a guess.
    growth = min((error / WIDEST_ERROR) ** 2, 4.0)
    reason = "the spread of skills is not yet known closely enough"
    if population < _SMALL_POPULATION:
        reason += f", and with only about {population:.0f} regular players they may never"
    elif error > 2 * WIDEST_ERROR:
        reason += ", and it may take many more"
    return Shortfall(matches_needed=max(100, math.ceil(scored * (growth - 1))), reason=reason)


def estimate(matches: Matches, recent_count: int, island: NDArray[np.int64] | None = None) -> Fit | Shortfall:
    """Fits the model to the last `recent_count` matches, after a warm-up on the others.

    `island` numbers each player's island, 0 for none. The distance between two islands means nothing, so
    it counts as neither spread nor sorting.
    """
    scored = min(recent_count, int(TAIL / 2 / matches.mean_size))
    recent = matches.last(scored)
    population = effective_population(recent.appearances())
    needed = max(FEWEST_MATCHES, math.ceil(FEWEST_APPEARANCES * population / recent.mean_size))
    if scored < needed and not matches.skipped:
        return Shortfall(
            matches_needed=needed - scored,
            reason=f"it takes {FEWEST_MATCHES} matches, and {FEWEST_APPEARANCES} for a typical player",
        )
    if scored < FEWEST_MATCHES or not population:
        return Shortfall(
            matches_needed=FEWEST_MATCHES - scored * (population > 0),
            reason="too few of the matches read count",
        )
    warm_up = (len(matches.player) - len(recent.player)) * recent.duels_a_match()
    seeded = matches.skipped > 0 and warm_up < _WARM_APPEARANCES * population
    if seeded:
        scored, recent = recent_count, matches.last(recent_count)
        population = effective_population(recent.appearances())
    replay = Replay(matches, scored, population, seeded)
    point = _most_likely(replay)
    steps = _steps(point, len(matches.player) / population)
    covariance = _covariance(replay, point, steps)
    if covariance is not None and len(recent.player) > recent.sides.sum():
        covariance = _widened(replay, point, covariance)
    spread_error = math.inf if covariance is None else math.sqrt(covariance[0, 0])
    is_inside = 2 * _SPREADS[0] < math.exp(point[0]) < 0.99 * _SPREADS[1]
    if covariance is None or spread_error > WIDEST_ERROR or not is_inside:
        return _too_uncertain(scored, max(spread_error, 1.2 * WIDEST_ERROR), population)

    spread, drift, *_ = _model(point)
    drift_error = math.sqrt(covariance[1, 1])
    player, skills = recent.player, recent.skill
    group = np.zeros_like(player) if island is None else island[player]
    skills, trace = _centred(skills, group), _trace(replay, point, group)
    levelled = replace(recent, skill=skills)
    accuracy = _accuracy(trace)
    slope = (
        np.array([_accuracy(_trace(replay, point + move, group)) for move in np.diag(steps)]) - accuracy
    ) / steps
    agreement = float(np.corrcoef(skills, trace.mean)[0, 1]) if skills.std() > 1e-9 else 0.0
    estimates = Estimates(
        population=population,
        skill_spread=spread,
        pool_spread=math.sqrt(_pool_variance(trace)),
        persistence=math.exp(-drift),
        drift=drift,
        drift_known=drift_error <= 0.5 * drift,
        accuracy=accuracy,
        ladder_accuracy=accuracy * agreement,
        sorting=sorting_in_use(levelled),
        rating_spread=POINTS * float(skills.std()),
        elo_k=POINTS * _step_in_use(recent),
        team_size=len(player) / int(recent.sides.sum()),
        sides=float(recent.sides.mean()),
        duels_a_match=recent.duels_a_match(),
        standard_errors=StandardErrors(
            skill_spread=spread * spread_error,
            drift=drift_error,
            persistence=math.exp(-drift) * drift_error,
            accuracy=math.sqrt(slope @ covariance @ slope),
            sorting=_sorting_error(levelled),
        ),
    )
    return Fit(estimates, replay)
