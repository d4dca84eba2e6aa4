"""Walks the rating engine forward: predicts a whole day from the days before it, then rates that day."""

import numpy as np

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.schedule import Schedule, Vector, end_of_day
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.engine import CHUNK, rate_match
from ladderline.pipeline.rating.forecast import forecast
from ladderline.pipeline.rating.state import Arrays, State
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas.model import ModelSettings

_PREDICTION = np.dtype([("published", "f8"), ("uncalibrated", "f8")])


def predict_ladderline(schedule: Schedule, settings: ModelSettings) -> Vector:
    """The published probability that side a wins each match."""
    return walk_engine(schedule, settings)["published"]


def walk_engine(schedule: Schedule, settings: ModelSettings) -> Rows:
    """For each match, side a's `published` probability and the filter's `uncalibrated` one."""
    state = State(settings)
    state.add_players(schedule.players, 0.0)
    predictions, steps = np.empty(len(schedule), _PREDICTION), np.empty(2, layouts.STEP)
    for start in range(0, len(schedule), CHUNK):
        stop = min(start + CHUNK, len(schedule))
        arrays = state.arrays(stop - start)
        _walk(arrays, schedule.games, schedule.matches, schedule.appearances, start, stop, steps, predictions)
    return predictions


@kernel
def _walk(
    arrays: Arrays,
    games: Rows,
    matches: Rows,
    appearances: Rows,
    start: int,
    stop: int,
    steps: Rows,
    predictions: Rows,
) -> None:
    players = arrays.players.rows
    for row in range(start, stop):
        if row == 0 or games[row].day != games[row - 1].day:
            for ahead in range(row, end_of_day(games, row)):
                a, b = appearances[2 * ahead], appearances[2 * ahead + 1]
                seen = forecast(arrays, matches[ahead], a, b, players[a.player], players[b.player])
                predictions[ahead].published, predictions[ahead].uncalibrated = (
                    seen.published,
                    0.5 + seen.lean,
                )
        rate_match(arrays, matches[row], appearances[2 * row], appearances[2 * row + 1], steps[0], steps[1])
