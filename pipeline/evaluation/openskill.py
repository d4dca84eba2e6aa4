"""Two of openskill's models, after Weng and Lin's "A Bayesian Approximation Method for Online Ranking"."""

import math
from collections.abc import Iterator

import numpy as np

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.gaussian import BETA, TEAM, add_up, below, newcomers
from ladderline.pipeline.evaluation.schedule import Results, Schedule, Tasks, Vector
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.rating.units import logistic
from ladderline.schemas import limits

_LEAST_KEPT = 1e-4  # κ: the share of a variance that a match must leave
_FAINTEST = -600.0  # keeps a hopeless side's strength above 0

# `field` is the strength of the sides that did no better, and `level` counts those that did the same.
_TEAM = np.dtype(
    [*TEAM, *((name, "f8") for name in ("strength", "field", "level", "surprise", "information"))]
)


def predict_openskill(
    schedule: Schedule, sigma: float, tau: float, scale: float, pairwise: float = 0
) -> Iterator[Vector]:
    """What the package's `predict_win` gives for each two sides alone, with the lead times `scale`.

    The model is `PlackettLuce`, or `BradleyTerryFull` where `pairwise` is 1.
    """
    players, teams = newcomers(schedule.players, sigma), np.zeros(limits.PARTICIPANTS, _TEAM)
    return schedule.walk(_predict_and_learn, players, tau, scale, bool(pairwise), teams)


@kernel
def _plackett_luce(teams: Rows) -> None:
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
    for team in teams:
        team.surprise, team.information = 1 / team.level / spread, 0.0
        for other in teams:
            if other.rank <= team.rank:
                chance = team.strength / other.field
                team.surprise -= chance / other.level / spread
                team.information += chance * (1 - chance) / other.level / spread**3


@kernel
def _bradley_terry(teams: Rows) -> None:
    for number, a in enumerate(teams):
        a.surprise = a.information = 0.0
        for b in teams[:number]:
            spread = math.sqrt(2 * BETA**2 + a.variance + b.variance)
            chance = logistic((a.mean - b.mean) / spread)
            surprise = ((np.sign(b.rank - a.rank) + 1) / 2 - chance) / spread
            information = chance * (1 - chance) / spread**3
            a.surprise, a.information = a.surprise + surprise, a.information + information
            b.surprise, b.information = b.surprise - surprise, b.information + information


@kernel
def _learn(results: Results, sides: Rows, players: Rows, teams: Rows, pairwise: bool) -> None:
    if pairwise:
        _bradley_terry(teams)
    else:
        _plackett_luce(teams)
    for number, team in enumerate(teams):
        for player in results.players[sides[number].first : sides[number].end]:
            own = players[player]
            own.mean += own.variance * team.surprise
            own.variance *= max(1 - own.variance * math.sqrt(team.variance) * team.information, _LEAST_KEPT)


@kernel
def _predict_and_learn(
    results: Results,
    tasks: Tasks,
    predictions: Vector,
    players: Rows,
    tau: float,
    scale: float,
    pairwise: bool,
    room: Rows,
) -> None:
    pair = 0
    for task, row in enumerate(tasks.games):
        sides = results.sides[results.games[row].first : results.games[row].end]
        teams = room[: len(sides)]
        add_up(results, sides, players, tau**2 * tasks.learns[task], teams)
        if tasks.learns[task]:
            _learn(results, sides, players, teams, pairwise)
            continue
        for number, a in enumerate(teams):
            for b in teams[number + 1 :]:
                spread = math.sqrt(2 * BETA**2 + a.variance + b.variance)
                predictions[pair], pair = below(scale * (a.mean - b.mean) / spread), pair + 1
