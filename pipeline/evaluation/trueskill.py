"""Herbrich, Minka and Graepel's "TrueSkill: A Bayesian Skill Rating System", for any sides."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.gaussian import BETA, TEAM, add_up, below, newcomers
from ladderline.pipeline.evaluation.schedule import Results, Schedule, Tasks, Vector
from ladderline.pipeline.rating.tables import Row, Rows
from ladderline.schemas import limits

_FAR = 30.0  # standard deviations beyond which the normal tail would underflow
_SWEEPS = 10
_SETTLED = 1e-4
_AHEAD, _BEHIND = range(2)

# What the result against the next side ahead, and the next behind, says of a side's performance: a normal
# message, as its precision and that times its mean. Row n's `finisher` is the side that came nth.
_TEAM = np.dtype([*TEAM, ("precision", "f8", (2,)), ("pull", "f8", (2,)), ("finisher", "i8")])


def predict_trueskill(
    schedule: Schedule, sigma: float, tau: float, draw_probability: float, scale: float
) -> Iterator[Vector]:
    """`scale` multiplies each lead in a prediction, and changes no rating."""
    margin, teams = BETA * ndtri((1 + draw_probability) / 2), np.zeros(limits.PARTICIPANTS, _TEAM)
    return schedule.walk(_predict_and_learn, newcomers(schedule.players, sigma), margin, tau, scale, teams)


@kernel
def _density(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


@kernel
def _after_win(lead: float, margin: float) -> tuple[float, float]:
    """The paper's v and w."""
    clear = max(lead - margin, -_FAR)
    v = _density(clear) / below(clear)
    return v, v * (v + clear)


@kernel
def _after_draw(lead: float, margin: float) -> tuple[float, float]:
    gap = min(abs(lead), _FAR)
    upper, lower = margin - gap, -margin - gap
    mass = below(upper) - below(lower)
    v = (_density(lower) - _density(upper)) / mass
    w = v * v + (upper * _density(upper) - lower * _density(lower)) / mass
    return (-v if lead < 0 else v), min(w, 1.0)


@kernel
def _performance(team: Row, told_by: int) -> tuple[float, float]:
    """The mean and variance of a side's performance, given the message from one neighbour."""
    prior = team.variance + team.size * BETA**2
    variance = 1 / (1 / prior + team.precision[told_by])
    return variance * (team.mean / prior + team.pull[told_by]), variance


@kernel
def _compare(a: Row, b: Row, margin: float) -> float:
    """Renews the messages between `a` and the side just behind it. Returns how far they moved."""
    (mean_a, variance_a), (mean_b, variance_b) = _performance(a, _AHEAD), _performance(b, _BEHIND)
    spread = math.sqrt(variance_a + variance_b)
    lead, margin = (mean_a - mean_b) / spread, margin * math.sqrt(a.size + b.size) / spread
    v, w = _after_draw(lead, margin) if a.rank == b.rank else _after_win(lead, margin)
    before = a.pull[_BEHIND]
    left_a, left_b = spread**2 - w * variance_a, spread**2 - w * variance_b
    a.precision[_BEHIND], a.pull[_BEHIND] = w / left_a, (w * mean_a + v * spread) / left_a
    b.precision[_AHEAD], b.pull[_AHEAD] = w / left_b, (w * mean_b - v * spread) / left_b
    return abs(a.pull[_BEHIND] - before)  # type: ignore[no-any-return]


@kernel
def _line_up(teams: Rows) -> None:
    """Finds the finishing order, with tied sides as they were listed, and clears the messages."""
    for team in teams:
        team.finisher = -1
        team.precision[_AHEAD] = team.precision[_BEHIND] = team.pull[_AHEAD] = team.pull[_BEHIND] = 0.0
    for number, team in enumerate(teams):
        place = team.rank - 1
        while teams[place].finisher >= 0:
            place += 1
        teams[place].finisher = number


@kernel
def _learn(results: Results, sides: Rows, players: Rows, teams: Rows, margin: float) -> None:
    _line_up(teams)
    last = len(teams) - 2
    for _ in range(_SWEEPS if last else 1):
        moved = 0.0
        for step in range(-last, last + 1):  # down the order, and back up
            place = last - abs(step)
            ahead, behind = teams[teams[place].finisher], teams[teams[place + 1].finisher]
            moved = max(moved, _compare(ahead, behind, margin))
        if moved < _SETTLED:
            break
    for number, team in enumerate(teams):
        precision = team.precision[_AHEAD] + team.precision[_BEHIND]
        damping = 1 + precision * (team.variance + team.size * BETA**2)
        surprise = team.pull[_AHEAD] + team.pull[_BEHIND] - precision * team.mean
        for player in results.players[sides[number].first : sides[number].end]:
            own = players[player]
            own.mean += own.variance * surprise / damping
            own.variance *= 1 - own.variance * precision / damping


@kernel
def _expected(a: Row, b: Row, margin: float, scale: float) -> float:
    """The chance of a win, plus half that of a draw."""
    spread = math.sqrt((a.size + b.size) * BETA**2 + a.variance + b.variance)
    lead, margin = scale * (a.mean - b.mean), margin * math.sqrt(a.size + b.size)
    return 0.5 + (below((lead - margin) / spread) - below((-lead - margin) / spread)) / 2


@kernel
def _predict_and_learn(
    results: Results,
    tasks: Tasks,
    predictions: Vector,
    players: Rows,
    margin: float,
    tau: float,
    scale: float,
    room: Rows,
) -> None:
    pair = 0
    for task, row in enumerate(tasks.games):
        sides = results.sides[results.games[row].first : results.games[row].end]
        teams = room[: len(sides)]
        add_up(results, sides, players, tau**2 * tasks.learns[task], teams)
        if tasks.learns[task]:
            _learn(results, sides, players, teams, margin)
            continue
        for number, a in enumerate(teams):
            for b in teams[number + 1 :]:
                predictions[pair], pair = _expected(a, b, margin, scale), pair + 1
