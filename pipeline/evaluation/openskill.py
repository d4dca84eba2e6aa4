"""openskill's default model: the Plackett–Luce update of Weng and Lin's "A Bayesian Approximation Method"."""

import math
from collections.abc import Iterator

import numpy as np

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.gaussian import BETA, TEAM, add_up, below, newcomers
from ladderline.pipeline.evaluation.schedule import Results, Schedule, Turns, Vector
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas import limits

_LEAST_KEPT = 1e-4  # κ: the share of a variance that a match must leave
_FAINTEST = -600.0  # keeps a hopeless side's strength above 0

# `field` is the strength of the sides that did no better, and `level` counts those that did the same.
_TEAM = np.dtype([*TEAM, ("strength", "f8"), ("field", "f8"), ("level", "f8")])


def predict_openskill(schedule: Schedule, sigma: float, tau: float) -> Iterator[Vector]:
    """What the package's `predict_win` gives for each two sides alone."""
    teams = np.zeros(limits.PARTICIPANTS, _TEAM)
    return schedule.walk(_take_turns, newcomers(schedule.players, sigma), tau, teams)


@kernel
def _weigh(teams: Rows) -> float:
    """Fills in each side's strength, field and level. Returns the paper's c."""
    spread, best = 0.0, -math.inf
    for team in teams:
        spread, best = spread + team.variance + BETA**2, max(best, team.mean)
    spread = math.sqrt(spread)
    for team in teams:
        team.strength = math.exp(max((team.mean - best) / spread, _FAINTEST))
    for team in teams:
        team.field = team.level = 0.0
        for other in teams:
            team.field += other.strength * (other.rank >= team.rank)
            team.level += other.rank == team.rank
    return spread


@kernel
def _learn(results: Results, sides: Rows, players: Rows, teams: Rows) -> None:
    spread = _weigh(teams)
    for number, team in enumerate(teams):
        surprise, information = 1 / team.level, 0.0
        for other in teams:
            if other.rank <= team.rank:
                chance = team.strength / other.field
                surprise -= chance / other.level
                information += chance * (1 - chance) / other.level
        information *= math.sqrt(team.variance) / spread**3
        for player in results.players[sides[number].first : sides[number].end]:
            own = players[player]
            own.mean += own.variance * surprise / spread
            own.variance *= max(1 - own.variance * information, _LEAST_KEPT)


@kernel
def _take_turns(
    results: Results, turns: Turns, predictions: Vector, players: Rows, tau: float, room: Rows
) -> None:
    pair = 0
    for turn, row in enumerate(turns.games):
        sides = results.sides[results.games[row].first : results.games[row].end]
        teams = room[: len(sides)]
        add_up(results, sides, players, tau**2 * turns.learns[turn], teams)
        if turns.learns[turn]:
            _learn(results, sides, players, teams)
            continue
        for number, a in enumerate(teams):
            for b in teams[number + 1 :]:
                spread = math.sqrt(2 * BETA**2 + a.variance + b.variance)
                predictions[pair], pair = below((a.mean - b.mean) / spread), pair + 1
