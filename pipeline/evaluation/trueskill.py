"""The two-player update of Herbrich, Minka and Graepel's "TrueSkill: A Bayesian Skill Rating System"."""

import math

import numpy as np
from scipy.special import ndtri

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.schedule import Schedule, Vector, end_of_day
from ladderline.pipeline.rating.tables import Row, Rows

BETA = 25 / 6  # only the ratios to β matter, so it keeps its usual value
_FAR = 30.0  # standard deviations beyond which the normal tail would underflow

PLAYER = np.dtype([("mean", "f8"), ("variance", "f8")])


def draw_margin(draw_share: Vector) -> Vector:
    """The ε at which that share of matches between known equals is drawn."""
    return math.sqrt(2) * BETA * ndtri((1 + draw_share) / 2)  # type: ignore[no-any-return]


def predict_trueskill(schedule: Schedule, sigma: float, tau: float) -> Vector:
    """Side a's expected score in each match, from the days before it.

    The draw margin follows the share of draws in earlier matches, starting from one in ten.
    """
    drawn = schedule.games["outcome"] == 0.5
    margins = draw_margin((np.cumsum(drawn) - drawn + 1) / (np.arange(len(drawn)) + 10))
    players = np.zeros(schedule.players, PLAYER)
    players["variance"] = sigma**2
    predictions = np.empty(len(schedule))
    _walk(schedule.games, players, margins, tau, predictions)
    return predictions


@kernel
def _density(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


@kernel
def _below(x: float) -> float:
    return math.erfc(-x / math.sqrt(2)) / 2


@kernel
def _after_win(lead: float, margin: float) -> tuple[float, float]:
    """The paper's v and w."""
    clear = max(lead - margin, -_FAR)
    v = _density(clear) / _below(clear)
    return v, v * (v + clear)


@kernel
def _after_draw(lead: float, margin: float) -> tuple[float, float]:
    gap = min(abs(lead), _FAR)
    upper, lower = margin - gap, -margin - gap
    mass = _below(upper) - _below(lower)
    v = (_density(lower) - _density(upper)) / mass
    w = v * v + (upper * _density(upper) - lower * _density(lower)) / mass
    return (-v if lead < 0 else v), min(w, 1.0)


@kernel
def rate_game(a: Row, b: Row, outcome: float, margin: float, tau: float) -> None:
    a.variance += tau**2
    b.variance += tau**2
    spread = math.sqrt(2 * BETA**2 + a.variance + b.variance)
    side = -1.0 if outcome == 0 else 1.0
    lead = side * (a.mean - b.mean) / spread
    v, w = _after_draw(lead, margin / spread) if outcome == 0.5 else _after_win(lead, margin / spread)
    a.mean += side * v * a.variance / spread
    b.mean -= side * v * b.variance / spread
    a.variance *= 1 - w * a.variance / spread**2
    b.variance *= 1 - w * b.variance / spread**2


@kernel
def _expected(a: Row, b: Row, margin: float) -> float:
    """The chance of a win, plus half that of a draw."""
    spread, lead = math.sqrt(2 * BETA**2 + a.variance + b.variance), a.mean - b.mean
    return 0.5 + (_below((lead - margin) / spread) - _below((-lead - margin) / spread)) / 2


@kernel
def _walk(games: Rows, players: Rows, margins: Vector, tau: float, predictions: Vector) -> None:
    start = 0
    while start < len(games):
        stop = end_of_day(games, start)
        for row in range(start, stop):
            predictions[row] = _expected(players[games[row].a], players[games[row].b], margins[start])
        for row in range(start, stop):
            rate_game(players[games[row].a], players[games[row].b], games[row].outcome, margins[row], tau)
        start = stop
