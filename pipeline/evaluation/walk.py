"""Walks the rating engine forward: predicts a whole day from the days before it, then rates that day."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.schedule import Schedule, Vector, end_of_day
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.engine import Record, chunks, rate_rows
from ladderline.pipeline.rating.forecast import odds_of, size_up
from ladderline.pipeline.rating.lineups import lineup_of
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
    state.add_players(schedule.players)
    predictions, steps = np.empty(len(schedule), _PREDICTION), np.empty(2 * len(schedule), layouts.STEP)
    record, rows = Record(schedule.matches, schedule.appearances, state.stats.rows), np.arange(len(schedule))
    for arrays, chunk, _ in chunks(state, record, rows):
        _walk(arrays, schedule.games, record, rows[chunk], steps, predictions)
    return predictions


@kernel
def _walk(
    arrays: Arrays, games: Rows, record: Record, rows: NDArray[np.int64], steps: Rows, predictions: Rows
) -> None:
    sides, row = arrays.work.sides, rows[0]
    while row <= rows[-1]:
        end = end_of_day(games, row)
        if row == 0 or games[row].day != games[row - 1].day:
            for ahead in range(row, end):
                match = record.matches[ahead]
                size_up(arrays, match, lineup_of(match, record.appearances), arrays.players.rows[:0])
                odds = odds_of(arrays, match, sides[0], sides[1])
                predictions[ahead].published = 0.5 + odds.published_lean
                predictions[ahead].uncalibrated = 0.5 + odds.lean
        rate_rows(arrays, record, rows[row - rows[0] : end - rows[0]], steps, False)
        row = end
