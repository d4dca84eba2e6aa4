"""Rates a whole history in memory, with solves on a schedule of match time."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY, History
from ladderline.pipeline.insight.metrics import measure
from ladderline.pipeline.ladder import matches
from ladderline.pipeline.ladder.commands import upkeep
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.solves import anchoring_of, take_anchoring
from ladderline.pipeline.rating import engine
from ladderline.pipeline.rating.ratchet import Targets, correct
from ladderline.pipeline.rating.solve import Solver
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Seed, SeededPlayer
from ladderline.schemas.model import ModelSettings


def rate_history(
    history: History,
    name: str,
    settings: ModelSettings,
    seeds: Sequence[SeededPlayer] = (),
    on_progress: Callable[[int, int], None] | None = None,
) -> Ladder:
    """The ladder that a rater and a solver would make of the history, with a solve after each period.

    `on_progress` is given the matches rated and their total. Raises InputError for a match that a rater would
    reject, and NotConvergedError.
    """
    ladder = Ladder.new(name, settings)
    if seeds:
        upkeep.seed(ladder, Seed(ladder=name, command_id="seeds", players=list(seeds)))
    seeded = len(ladder.state.players)
    _, rows, refusals, _ = matches.store(ladder, history)
    if refusals:
        place, reason = refusals[0]
        raise InputError(f"match {history.match_id[place]!r}: {reason}")

    state, solver, done = ladder.state, Solver(settings), 0
    # Players are numbered as they first appear, so those of the first matches are the first rows.
    enrolled = np.maximum(
        np.maximum.accumulate(state.appearances.rows["player"])[
            np.cumsum(state.matches.rows["participants"], dtype=np.int64) - 1
        ]
        + 1,
        seeded,
    )
    for end in period_ends(state.matches.rows["played_at"], settings.file_solve_days):
        newcomers = slice(enrolled[done - 1] if done else seeded, enrolled[end - 1])
        state.players.rows["rating"][newcomers] = ladder.progress.centre
        engine.rate(state, rows[done:end][state.matches.rows["status"][done:end] == 0])
        _solve(ladder, solver, newcomers.stop, end)
        done = end
        if on_progress:
            on_progress(done, len(rows))
    if settings.insight:
        for field, values in measure(state)._asdict().items():
            state.players.rows[field] = values
    return ladder


def period_ends(played_at: NDArray[np.int64], days: float) -> list[int]:
    """How many matches have been rated at each solve. Periods count from the first match's time."""
    if not len(played_at):
        return []
    periods = (np.maximum.accumulate(played_at) - played_at[0]) // round(days * DAY)
    return [*(np.flatnonzero(np.diff(periods)) + 1).tolist(), len(played_at)]


def _solve(ladder: Ladder, solver: Solver, enrolled: int, rated: int) -> None:
    state = ladder.state
    players, stored, clock = state.players.rows[:enrolled], state.matches.rows, state.clock
    solution = solver.solve(
        players, stored[:rated], state.appearances.rows, clock, anchoring_of(ladder.progress)
    )
    take_anchoring(ladder.progress, solution.anchoring)
    played = players["played_since_solve"].nonzero()[0]
    # The matches still to come are stored but not rated, so none of them is a later match to keep.
    correct(state, Targets(played, solution.target[played], solution.curvature[played], len(stored), clock))
