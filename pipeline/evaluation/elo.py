"""Elo, with one K for everyone."""

import numpy as np

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.schedule import Schedule, Vector, end_of_day
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.rating.units import POINTS, logistic


def predict_elo(schedule: Schedule, k: float) -> Vector:
    """Side a's expected score in each match, from the days before it. `k` is in points."""
    predictions = np.empty(len(schedule))
    _walk(schedule.games, np.zeros(schedule.players), k / POINTS, predictions)
    return predictions


@kernel
def _walk(games: Rows, ratings: Vector, k: float, predictions: Vector) -> None:
    start = 0
    while start < len(games):
        stop = end_of_day(games, start)
        for row in range(start, stop):
            predictions[row] = logistic(ratings[games[row].a] - ratings[games[row].b])
        for game in games[start:stop]:
            step = k * (game.outcome - logistic(ratings[game.a] - ratings[game.b]))
            ratings[game.a] += step
            ratings[game.b] -= step
        start = stop
