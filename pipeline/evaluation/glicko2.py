"""Glicko-2, after Glickman's "Example of the Glicko-2 system". Each day is a rating period."""

import math
from collections.abc import Iterator

import numpy as np

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.schedule import Results, Schedule, Tasks, Vector
from ladderline.pipeline.rating.tables import Row, Rows
from ladderline.pipeline.rating.units import POINTS, logistic

_TOLERANCE = 1e-6
_MOST_STEPS = 100

PLAYER = np.dtype(
    [
        ("mean", "f8"),  # μ
        ("variance", "f8"),  # φ²
        ("volatility", "f8"),  # σ
        ("day", "i8"),  # the period that `variance` is the start of
        ("rated", "?"),
        ("in_period", "?"),
        ("information", "f8"),  # 1/v, over this period
        ("surprise", "f8"),  # Δ/v, over this period
    ]
)


def predict_glicko2(schedule: Schedule, deviation: float, volatility: float, tau: float) -> Iterator[Vector]:
    """For duels only. `deviation` is in points."""
    players = np.zeros(schedule.players, PLAYER)
    players["variance"] = widest = (deviation / POINTS) ** 2
    players["volatility"] = volatility
    return schedule.walk(_predict_and_learn, players, widest, tau)


@kernel
def _discount(variance: float) -> float:
    """g(φ)."""
    return 1 / math.sqrt(1 + 3 * variance / math.pi**2)


@kernel
def _open_period(player: Row, day: int, widest: float) -> None:
    if player.rated:
        player.variance = min(widest, player.variance + (day - player.day) * player.volatility**2)
    player.day, player.in_period = day, True


@kernel
def add_game(player: Row, opponent: Row, outcome: float) -> None:
    discount = _discount(opponent.variance)
    expected = logistic(discount * (player.mean - opponent.mean))
    player.information += discount**2 * expected * (1 - expected)
    player.surprise += discount * (outcome - expected)


@kernel
def _slope(x: float, before: float, excess: float, spread: float, tau: float) -> float:
    """Glickman's f(x), with `spread` for φ² + v and `excess` for Δ² − φ² − v."""
    grown = math.exp(x)
    return grown * (excess - grown) / (2 * (spread + grown) ** 2) - (x - before) / tau**2


@kernel
def _new_volatility(player: Row, tau: float) -> float:
    """The root of f, by the Illinois algorithm."""
    v = 1 / max(player.information, 1e-12)
    spread = player.variance + v
    excess = (v * player.surprise) ** 2 - spread
    before = kept = 2 * math.log(player.volatility)
    if excess > 0:
        latest = math.log(excess)
    else:
        latest = before - tau
        while _slope(latest, before, excess, spread, tau) < 0:
            latest -= tau
    at_kept, at_latest = (
        _slope(kept, before, excess, spread, tau),
        _slope(latest, before, excess, spread, tau),
    )
    for _ in range(_MOST_STEPS):
        if abs(latest - kept) <= _TOLERANCE or at_kept == at_latest:
            break
        guess = kept + (kept - latest) * at_kept / (at_latest - at_kept)
        at_guess = _slope(guess, before, excess, spread, tau)
        if at_guess * at_latest <= 0:
            kept, at_kept = latest, at_latest
        else:
            at_kept /= 2
        latest, at_latest = guess, at_guess
    return math.exp(kept / 2)


@kernel
def close_period(player: Row, tau: float) -> None:
    player.volatility = _new_volatility(player, tau)
    player.variance = 1 / (1 / (player.variance + player.volatility**2) + player.information)
    player.mean += player.variance * player.surprise
    player.information = player.surprise = 0.0
    player.day += 1
    player.rated, player.in_period = True, False


@kernel
def _predict_and_learn(
    results: Results, tasks: Tasks, predictions: Vector, players: Rows, widest: float, tau: float
) -> None:
    """A game is noted when it is predicted, and counts once its players' period has closed."""
    pair = 0
    for task, row in enumerate(tasks.games):
        game = results.games[row]
        side_a, side_b = results.sides[game.first], results.sides[game.first + 1]
        a, b = players[results.players[side_a.first]], players[results.players[side_b.first]]
        if tasks.learns[task]:
            for player in (a, b):
                if player.in_period:
                    close_period(player, tau)
            continue
        _open_period(a, game.day, widest)
        _open_period(b, game.day, widest)
        predictions[pair], pair = logistic(_discount(a.variance + b.variance) * (a.mean - b.mean)), pair + 1
        outcome = (np.sign(side_b.rank - side_a.rank) + 1) / 2
        add_game(a, b, outcome)
        add_game(b, a, 1 - outcome)
