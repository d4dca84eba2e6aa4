"""Solves for a ladder with no solver beside it, on a schedule of match time."""

import numpy as np

from ladderline.pipeline.history import DAY
from ladderline.pipeline.insight.metrics import measure
from ladderline.pipeline.ladder.solves.parts import anchoring_of, take_anchoring
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import rating_order
from ladderline.pipeline.rating import engine, layouts, smoothing
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.solve import Solver
from ladderline.pipeline.rating.tables import NONE, Table, take


class Schedule:
    """Give `solves` to the engine, which then solves before the first match of each `file_solve_days`.

    Each solve anchors the ladder, and smooths it if enough matches are new or a command has come since.
    Make a new one after anything but matches has changed the ladder. A solve may raise NotConvergedError.
    """

    def __init__(self, ladder: Ladder) -> None:
        self._ladder, self._solver = ladder, Solver(ladder.settings)
        self._seen = Table(np.zeros(0, layouts.MATCH))  # those that count, in rating order
        self._place = self._players = 0  # how far it has seen; no player from that row on has played there
        self._appearances = 0  # in the matches seen
        self._order = np.zeros(0, np.int64)  # from that place on
        self.solves = engine.Solves(round(ladder.settings.file_solve_days * DAY), self._solve)

    def _solve(self) -> None:
        ladder, state = self._ladder, self._ladder.state
        if len(self._order) < (count := state.place - self._place):
            self._order = rating_order(ladder, self._place)
        new, self._order, self._place = (
            take(state.matches.rows, self._order[:count]),
            self._order[count:],
            state.place,
        )
        new = new[new["status"] & layouts.UNCOUNTED == 0]
        self._seen.extend(new)
        newest = state.appearances.rows["player"][lineups_of(new)].max(initial=NONE)
        self._players = max(self._players, int(newest) + 1)
        self._appearances += int(new["participants"].sum())
        if len(self._seen) < smoothing.FEWEST_MATCHES:
            return
        players, progress = state.players.rows[: self._players], ladder.progress
        history = players, self._seen.rows, state.appearances.rows
        is_current = progress.solved_at is not None and progress.smoothed_revision == progress.revision
        take_anchoring(ladder, self._solver.solve(*history, state.clock, anchoring_of(ladder)).anchoring)
        if smoothing.is_due(len(self._seen), self._appearances, progress.smoothed_matches * is_current):
            progress.smoothed_matches, progress.smoothed_revision = len(self._seen), progress.revision
            gaps = smoothing.smoothed_gaps(*history) if ladder.settings.smoothing else np.zeros(len(players))
            moved = np.flatnonzero(smoothing.have_moved(gaps, players["gap"]))
            engine.intervene(state, layouts.SET_GAP, moved, gaps[moved])


def refresh_metrics(ladder: Ladder) -> None:
    """What a solver's metrics engine would have sent."""
    if ladder.settings.insight:
        measured = measure(ladder.state, ladder.tables["opening_players"].rows["tally"])
        for field, values in measured._asdict().items():
            ladder.state.players.rows[field] = values
