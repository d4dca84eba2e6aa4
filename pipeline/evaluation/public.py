"""The public rating alone as a predictor, from the sides' mean ratings at the start of each day."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs
from scipy.special import expit

from ladderline.pipeline.evaluation.schedule import Schedule, Vector
from ladderline.pipeline.ladder.offline import rate_history
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.schemas.model import ModelSettings


def side_ratings(schedule: Schedule, settings: ModelSettings) -> Vector:
    """For each SIDE row, in log-odds. The history is rated as `rate` would, with its solves."""
    ladder = rate_history(
        schedule.history.take(schedule.places), "backtest", structs.replace(settings, insight=False)
    )
    ledger, matches = ladder.state.appearances.rows, schedule.record.matches
    days = np.repeat(schedule.days - schedule.days[0], matches["participants"])
    _, firsts, day_of = np.unique(
        days * schedule.players + ledger["player"], return_index=True, return_inverse=True
    )
    ratings, sides = np.zeros(len(schedule.results.players)), schedule.results.sides
    ratings[lineups_of(matches)] = ledger["rating_before"][firsts[day_of]]
    return np.asarray(np.add.reduceat(ratings, sides["first"]) / (sides["end"] - sides["first"]))


def predict_rating(ratings: Vector, schedule: Schedule, T: float) -> Iterator[Vector]:
    """σ(T·gap). At T = 1, 400 points are odds of 10 to 1."""
    for piece in schedule.pieces:
        pairs = schedule.pairs(piece)
        yield expit(T * (ratings[pairs.a] - ratings[pairs.b]))
