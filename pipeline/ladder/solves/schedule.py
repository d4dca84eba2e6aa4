"""Solves for a ladder with no solver beside it, on a schedule of match time."""

from typing import NamedTuple

import numpy as np

from ladderline.pipeline.history import DAY, starts_of
from ladderline.pipeline.insight.metrics import measure
from ladderline.pipeline.ladder.solves.parts import anchoring_of, take_anchoring
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import rating_order
from ladderline.pipeline.rating import engine, layouts, smoothing
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.solve import Anchoring, Solver
from ladderline.pipeline.rating.tables import NONE, Rows, Table, take


class LookBack(NamedTuple):
    """What solves need of the matches that came before a ladder's first stored one, to carry on from them."""

    matches: Rows  # the latest that count, as they were rated and in that order
    appearances: Rows
    anchoring: Anchoring
    smoothed_matches: int  # how many of these matches the last smoothing had seen


def look_back_from(ladder: Ladder, earlier: LookBack | None, most: int) -> LookBack:
    """The `most` latest matches of a ladder that has just been rated afresh, with `earlier` before it."""
    seen, seats = _tables_of(earlier)
    own = take(ladder.state.matches.rows, rating_order(ladder))
    _append(seen, seats, own[own["status"] & layouts.UNCOUNTED == 0], ladder.state.appearances.rows)
    kept, kept_seats = _tables_of(None)
    _append(kept, kept_seats, seen.rows[-most:], seats.rows)
    smoothed = max(0, ladder.progress.smoothed_matches - (len(seen) - len(kept)))
    return LookBack(kept.rows, kept_seats.rows, anchoring_of(ladder), smoothed)


def _tables_of(look_back: LookBack | None) -> tuple[Table, Table]:
    """New tables of matches and of appearances, which start with the look-back's."""
    matches, seats = Table(np.zeros(0, layouts.MATCH)), Table(np.zeros(0, layouts.APPEARANCE))
    if look_back:
        _append(matches, seats, look_back.matches, look_back.appearances)
    return matches, seats


def _append(matches: Table, seats: Table, new: Rows, appearances: Rows) -> None:
    """Copies the `new` matches to the end of `matches`, and their `appearances` to the end of `seats`."""
    matches.extend(new)
    matches.rows["first"][len(matches) - len(new) :] = len(seats) + starts_of(new["participants"])[:-1]
    seats.extend(take(appearances, lineups_of(new)))


class Schedule:
    """Give `solves` to the engine, which then solves before the first match of each `file_solve_days`.

    Each solve anchors the ladder, and smooths it if enough matches are new or a command has come since.
    Make a new one after anything but matches has changed the ladder. A solve may raise NotConvergedError.
    """

    def __init__(self, ladder: Ladder, look_back: LookBack | None = None) -> None:
        self._ladder, self._solver = ladder, Solver(ladder.settings)
        self._seen, seats = _tables_of(look_back)  # the matches that count, in rating order
        self._seats = seats if look_back else None  # without a look-back, the ladder's own appearances serve
        self._place = 0  # how far it has seen
        self._players = int(seats.rows["player"].max(initial=NONE)) + 1  # no later row has played there
        self._appearances = len(seats)  # in the matches seen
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
        if self._seats is None:
            self._seen.extend(new)
        else:
            _append(self._seen, self._seats, new, state.appearances.rows)
        newest = state.appearances.rows["player"][lineups_of(new)].max(initial=NONE)
        self._players = max(self._players, int(newest) + 1)
        self._appearances += int(new["participants"].sum())
        if len(self._seen) < smoothing.FEWEST_MATCHES:
            return
        players, progress = state.players.rows[: self._players], ladder.progress
        history = players, self._seen.rows, (state.appearances if self._seats is None else self._seats).rows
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
