"""What TrueSkill and openskill share: a skill is a normal belief, and a side has the sum of its players."""

import math

import numpy as np

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.schedule import Results
from ladderline.pipeline.rating.tables import Rows

BETA = 25 / 6  # only the ratios to β matter, so it keeps its usual value

PLAYER = np.dtype([("mean", "f8"), ("variance", "f8")])
TEAM = [("mean", "f8"), ("variance", "f8"), ("size", "i8"), ("rank", "i8")]


def newcomers(count: int, sigma: float) -> Rows:
    players = np.zeros(count, PLAYER)
    players["mean"], players["variance"] = 25.0, sigma**2
    return players


@kernel
def below(x: float) -> float:
    return math.erfc(-x / math.sqrt(2)) / 2


@kernel
def add_up(results: Results, sides: Rows, players: Rows, drift: float, teams: Rows) -> None:
    """Widens each player's variance by `drift`, and then fills in a TEAM row for each side."""
    for number, side in enumerate(sides):
        team = teams[number]
        team.mean, team.variance, team.size, team.rank = 0.0, 0.0, side.end - side.first, side.rank
        for player in results.players[side.first : side.end]:
            players[player].variance += drift
            team.mean += players[player].mean
            team.variance += players[player].variance
