"""Rates a history with no solver beside it: the solves come on a schedule of match time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY, History
from ladderline.pipeline.insight.metrics import measure
from ladderline.pipeline.ladder import matches
from ladderline.pipeline.ladder.commands import seeding
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.replay import rating_order, stretches
from ladderline.pipeline.ladder.solves import anchoring_of, take_anchoring
from ladderline.pipeline.rating import engine, layouts
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.solve import Solver
from ladderline.pipeline.rating.tables import NONE, Rows, Table, take
from ladderline.pipeline.rating.units import NEVER
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Seed, SeededPlayer
from ladderline.schemas.model import ModelSettings

OnRated = Callable[[Ladder, NDArray[np.int64], Rows], None]  # given some matches' rows, and their STEPs


class Scheduled:
    """Solves before the first match of each `file_solve_days`, however the matches are cut into calls.

    Make a new one after anything else has changed the ladder. Its methods raise NotConvergedError.
    """

    def __init__(self, ladder: Ladder, *, rated: NDArray[np.int64] | None = None) -> None:
        """`rated` are the matches that have been, in order: by default all that are stored."""
        self.ladder, self._solver = ladder, Solver(ladder.settings)
        self._seen = Table(np.zeros(0, layouts.MATCH))  # in rating order
        self._unseen = [rating_order(ladder) if rated is None else rated]
        self._period = round(ladder.settings.file_solve_days * DAY)
        self._players = 0  # no one from this row on has played

    def play(self, history: History) -> matches.Played:
        """As `matches.play`."""
        return matches.play(
            self.ladder, history, lambda _, rows: np.concatenate([s for _, s in self.rate(rows)])
        )

    def rate(self, rows: NDArray[np.int64]) -> Iterator[tuple[NDArray[np.int64], Rows]]:
        """Rates counted matches. Gives the rows and STEPs of each run between solves; at least one."""
        state, cuts = self.ladder.state, []
        if len(rows):
            times, ladder = state.matches.rows["played_at"][rows], state.ladder.rows[0]
            started, latest = (
                (times[0],) * 2 if state.clock == NEVER else (ladder["started"], ladder["latest"])
            )
            periods = (np.maximum.accumulate(np.append(latest, times)) - started) // self._period
            cuts = np.flatnonzero(periods[1:] != periods[:-1]).tolist()
        for number, (start, end) in enumerate(pairwise([0, *cuts, len(rows)])):
            if number:
                self._solve()
            self._unseen.append(rows[start:end])
            yield rows[start:end], engine.rate(state, rows[start:end])

    def opens_period(self, played_at: int) -> bool:
        """Whether a match at this time is the first of its period."""
        rows = self.ladder.state.ladder.view.rows
        started, latest = rows["started"].item(0), rows["latest"].item(0)
        is_later: bool = (played_at - started) // self._period > (latest - started) // self._period
        return is_later or rows["clock"].item(0) == NEVER

    def note_rated(self, rows: NDArray[np.int64]) -> None:
        """Of matches that the engine was given directly, none of which opens a period."""
        self._unseen.append(rows)

    def _solve(self) -> None:
        state, new = self.ladder.state, take(self.ladder.state.matches.rows, np.concatenate(self._unseen))
        self._seen.extend(new)
        self._unseen.clear()
        newest = state.appearances.rows["player"][lineups_of(new)].max(initial=NONE)
        self._players = max(self._players, int(newest) + 1)
        players = state.players.rows[: self._players]
        solution = self._solver.solve(
            players, self._seen.rows, state.appearances.rows, state.clock, anchoring_of(self.ladder)
        )
        take_anchoring(self.ladder, solution.anchoring)
        played = players["played_since_solve"].nonzero()[0]
        players["gap"][played], players["played_since_solve"][played] = solution.gap[played], False


def rate_history(
    history: History,
    name: str,
    settings: ModelSettings,
    seeds: Sequence[SeededPlayer] = (),
    on_progress: Callable[[int, int], None] | None = None,
    on_rated: OnRated | None = None,
) -> Ladder:
    """The ladder that a history makes.

    `on_progress` is given the matches rated and their total. Raises InputError for a match that a rater would
    reject, and NotConvergedError.
    """
    ladder = Ladder.new(name, settings)
    if seeds:
        seeding.seed(ladder, Seed(ladder=name, command_id="seeds", players=list(seeds)))
    scheduled = Scheduled(ladder)
    _, rows, refusals, _ = matches.store(ladder, history)
    if refusals:
        place, reason = refusals[0]
        raise InputError(f"match {history.match_id[place]!r}: {reason}")
    for run, steps in scheduled.rate(rows[ladder.state.matches.rows["status"] == 0]):
        if on_rated:
            on_rated(ladder, run, steps)
        if on_progress and len(run):
            on_progress(int(run[-1]) + 1, len(rows))
    refresh_metrics(ladder)
    return ladder


def refresh_metrics(ladder: Ladder) -> None:
    """What a solver's metrics engine would have sent."""
    if ladder.settings.insight:
        for field, values in measure(ladder.state)._asdict().items():
            ladder.state.players.rows[field] = values


def rate_afresh(ladder: Ladder) -> None:
    """Rates the stored history as `rate_history` would, with its seasons and changes of settings.

    The ledger is written anew, so commands' adjustments go. Seeded and set floors stay.
    """
    players, progress = ladder.state.players.rows, ladder.progress
    players["floor"], players["last_adjustment"] = players["granted_floor"], NONE
    players["gap"], players["played_since_solve"] = 0.0, False
    ladder.state.centre, progress.reference, progress.solved_at = 0.0, None, None
    ladder.adjustments = Table(ladder.adjustments.rows[:0].copy())
    appearances = ladder.state.appearances.rows
    for field in (*layouts.LEDGER, "expected", "offset", "weight", "swap"):
        appearances[field] = np.nan if field in ("rating_before", "rating_after") else 0
    rated = np.zeros(0, np.int64)
    for rows in stretches(ladder, floors=True):
        for _ in Scheduled(ladder, rated=rated).rate(rows):
            pass
        rated = np.concatenate([rated, rows])
    if ladder.settings.non_demotion:
        players["floor"] = np.maximum(players["floor"], players["granted_floor"])
    refresh_metrics(ladder)
