"""Ladderline as a model to score: the engine's odds, and the public rating alone.

A whole day is predicted from the days before it, and then rated.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from scipy.special import expit

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.evaluation.schedule import Schedule, Tasks, Vector
from ladderline.pipeline.history import starts_of
from ladderline.pipeline.ladder.offline import rate_history
from ladderline.pipeline.rating import layouts, smoothing
from ladderline.pipeline.rating.engine import Record, rate_rows
from ladderline.pipeline.rating.forecast import size_up
from ladderline.pipeline.rating.lineups import facts_of, lineup_of, lineups_of
from ladderline.pipeline.rating.odds import odds_of
from ladderline.pipeline.rating.state import Arrays, State
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.schemas.model import ModelSettings

_PREDICTION = np.dtype([("published", "f8"), ("uncalibrated", "f8")])


# The gaps that a solve gave, by the number of games before it.
Gaps = dict[int, Vector]


def predict_ladderline(
    schedule: Schedule, settings: ModelSettings, gaps: Gaps | None = None
) -> Iterator[Vector]:
    """The probabilities that a ladder would publish."""
    return (predictions["published"] for predictions in walk_engine(schedule, settings, gaps))


def walk_engine(schedule: Schedule, settings: ModelSettings, gaps: Gaps | None = None) -> Iterator[Rows]:
    """For each pair, side a's `published` probability and the filter's `uncalibrated` one.

    Smoothing takes most of the time, so walks of one schedule may share `gaps`. The first fills them in.
    """
    state, record, gaps = State(settings), schedule.record, {} if gaps is None else gaps
    state.add_players(schedule.players)
    players, pairs, due = state.players.rows, starts_of(schedule.pair_counts), _smoothings(schedule, settings)
    for piece in schedule.pieces:
        games, learns = piece.tasks
        seats, stats = (
            int(record.matches[count][games[learns]].sum()) for count in ("participants", "stats")
        )
        predictions, steps = np.empty(piece.pairs, _PREDICTION), np.empty(seats, layouts.STEP)
        state.make_room(int(learns.sum()), seats, stats)
        solves, game = np.flatnonzero(due[games] & ~learns).tolist(), piece.start
        for number, (start, end) in enumerate(pairwise([0, *solves, len(games)])):
            if number:
                if (game := int(games[start])) not in gaps:
                    found = smoothing.smoothed_gaps(players, record.matches[:game], record.appearances)
                    gaps[game] = np.trim_zeros(
                        np.where(smoothing.have_moved(found, players["gap"]), found, players["gap"]), "b"
                    )
                players["gap"] = 0.0
                players["gap"][: len(gaps[game])] = gaps[game]
            tasks, filled = Tasks(games[start:end], learns[start:end]), pairs[game] - pairs[piece.start]
            _predict_and_learn(state.arrays(), record, tasks, steps, predictions[filled:])
        yield predictions


def _smoothings(schedule: Schedule, settings: ModelSettings) -> NDArray[np.bool_]:
    """The games before which `rate` would smooth, if its periods began at midnight."""
    due, smoothed = np.zeros(len(schedule), np.bool_), 0
    if settings.smoothing:
        seats = starts_of(schedule.record.matches["participants"])
        periods = (schedule.days - schedule.days[:1]) // settings.file_solve_days
        for game in (1 + np.flatnonzero(np.diff(periods))).tolist():
            if smoothing.is_due(game, int(seats[game]), smoothed):
                due[game], smoothed = True, game
    return due


@kernel
def _predict_and_learn(arrays: Arrays, record: Record, tasks: Tasks, steps: Rows, predictions: Rows) -> None:
    card, task, pair = arrays.work.card[0], 0, 0
    while task < len(tasks.games):
        end = task + 1
        if tasks.learns[task]:
            while end < len(tasks.games) and tasks.learns[end]:
                end += 1
            rate_rows(arrays, record, tasks.games[task:end], steps, False, 0, NONE)
        else:
            row = record.matches[tasks.games[task]]
            match = facts_of(row)
            size_up(arrays, match, lineup_of(row, record.appearances), arrays.players.rows[:0])
            for a in range(match.sides):
                for b in range(a + 1, match.sides):
                    odds = odds_of(card, a, b)
                    predictions[pair].published = 0.5 + odds.published_lean
                    predictions[pair].uncalibrated = 0.5 + odds.lean
                    pair += 1
        task = end


def side_ratings(schedule: Schedule, settings: ModelSettings) -> Vector:
    """Each SIDE row's mean rating, in log-odds. The history is rated as `rate` would, with its solves."""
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
