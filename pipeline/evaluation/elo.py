"""Elo, with one K for everyone. A side has its players' mean rating, and meets each other side in turn."""

from collections.abc import Iterator

import numpy as np

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.schedule import Results, Schedule, Tasks, Vector
from ladderline.pipeline.rating.units import POINTS, logistic
from ladderline.schemas import limits


def predict_elo(schedule: Schedule, k: float) -> Iterator[Vector]:
    """`k` is in points. A player gains that times their side's mean surprise."""
    means, surprises = np.empty((2, limits.PARTICIPANTS))
    return schedule.walk(_predict_and_learn, np.zeros(schedule.players), k / POINTS, means, surprises)


@kernel
def _predict_and_learn(
    results: Results,
    tasks: Tasks,
    predictions: Vector,
    ratings: Vector,
    k: float,
    means: Vector,
    surprises: Vector,
) -> None:
    pair = 0
    for task, row in enumerate(tasks.games):
        sides = results.sides[results.games[row].first : results.games[row].end]
        for a, side in enumerate(sides):
            means[a] = surprises[a] = 0.0
            for player in results.players[side.first : side.end]:
                means[a] += ratings[player] / (side.end - side.first)
        for a in range(len(sides)):
            for b in range(a + 1, len(sides)):
                expected = logistic(means[a] - means[b])
                surprise = (np.sign(sides[b].rank - sides[a].rank) + 1) / 2 - expected
                surprises[a], surprises[b] = surprises[a] + surprise, surprises[b] - surprise
                if not tasks.learns[task]:
                    predictions[pair], pair = expected, pair + 1
        if tasks.learns[task]:
            for a, side in enumerate(sides):
                for player in results.players[side.first : side.end]:
                    ratings[player] += k * surprises[a] / (len(sides) - 1)
