"""A solve on its way through the log: planned from a snapshot, and applied by the rater part by part."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.insight.metrics import Metrics, measure
from ladderline.pipeline.ladder.state.documents import Progress
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating import engine, smoothing
from ladderline.pipeline.rating.layouts import SET_CENTRE, SET_GAP, UNCOUNTED
from ladderline.pipeline.rating.solve import Anchoring, Solver
from ladderline.pipeline.rating.stands import is_active, is_listed
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.rating.units import NEVER
from ladderline.schemas.events import Corrections, Insights, Solve

Mask = NDArray[np.bool_]

# An absent player's metrics creep as time passes. They are sent again once one has moved this far.
_NOTICEABLE = {"poe": 0.001, "clutch": 0.1, "entropy": 0.001, "activity_points": 0.1}

# Few enough to hold up a ladder's matches only briefly, and to fit a record even with the longest ids.
PLAYERS_A_PART = 180
TABLES = ("ladder", "players", "matches", "appearances")


class Snapshot(NamedTuple):
    """What a solve reads: of the state, only the `TABLES`. The players may be newer than the rest."""

    name: str
    progress: Progress
    state: State
    opening_players: Rows


def anchoring_of(ladder: Ladder | Snapshot) -> Anchoring:
    return Anchoring(ladder.state.centre, ladder.progress.reference, ladder.progress.solved_at)


def take_anchoring(ladder: Ladder, anchoring: Anchoring) -> None:
    progress = ladder.progress
    if anchoring.centre != ladder.state.centre:
        engine.intervene(ladder.state, SET_CENTRE, NONE, anchoring.centre)
    progress.reference = anchoring.reference
    progress.solved_at = None if anchoring.solved_at == NEVER else anchoring.solved_at


class Plan(Sequence[Solve]):
    """The parts of one solve, to be sent in order. Each is built when asked for, so the first waits for none.

    By then `ids` must be set. Planning changes nothing, and raises NotConvergedError.
    """

    def __init__(self, snapshot: Snapshot, solve_id: str) -> None:
        state, players = snapshot.state, snapshot.state.players.rows
        tallies = snapshot.opening_players["tally"]
        with ThreadPoolExecutor(1) as beside:  # kernels let go of the interpreter
            measuring = beside.submit(measure, state, tallies) if state.settings.insight else None
            history = players, state.matches.rows, state.appearances.rows
            solving = beside.submit(
                Solver(state.settings).solve, *history, state.clock, anchoring_of(snapshot)
            )
            gaps = smoothing.smoothed_gaps(*history) if state.settings.smoothing else np.zeros(len(players))
        self.solution, self.gaps = solving.result(), gaps
        played = players["played_since_solve"] & _has_counted_match(state)
        self.corrected = played | (smoothing.have_moved(gaps, players["gap"]))
        self.targets = players["aim"] + self.solution.anchoring.centre
        self._metrics = measuring.result() if measuring else None
        self._measured = np.zeros(len(players), np.bool_)
        if self._metrics:
            self._measured = is_listed(players) & (played | _differs(self._metrics, players))
        self.ids: Sequence[str] = ()  # by row number
        self._retired = _retired(snapshot)
        self._groups = _groups(self._retired, self.corrected, self._measured)
        self._heading = partial(
            Solve,
            ladder=snapshot.name,
            solve_id=solve_id,
            revision=snapshot.progress.revision,
            matches=len(state.matches),
            parts=len(self._groups),
            clock=state.clock,
            centre=self.solution.anchoring.centre,
            reference=self.solution.anchoring.reference,
        )

    def __len__(self) -> int:
        return len(self._groups)

    @overload
    def __getitem__(self, which: int) -> Solve: ...
    @overload
    def __getitem__(self, which: slice) -> list[Solve]: ...
    def __getitem__(self, which: int | slice) -> Solve | list[Solve]:
        parts = range(len(self))[which]
        return list(map(self._part, parts)) if isinstance(parts, range) else self._part(parts)

    def _part(self, part: int) -> Solve:
        def columns(whose: Mask, *values: NDArray[Any]) -> list[list[Any]]:
            numbers = group[whose[group]]
            return [
                [ids[number] for number in numbers.tolist()],
                *(_cells(value[numbers]) for value in values),
            ]

        group, ids = self._groups[part], self.ids
        return self._heading(
            part=part,
            corrections=Corrections(*columns(self.corrected, self.gaps)),
            insights=Insights(*columns(self._measured, *(self._metrics or ()))),
            retired=columns(self._retired)[0],
        )


def plan_solve(ladder: Ladder, solve_id: str) -> Plan:
    """Of the ladder as it is now, whatever becomes of it later."""
    opening = ladder.tables["opening_players"].rows
    plan = Plan(Snapshot(ladder.name, ladder.progress, ladder.state, opening), solve_id)
    plan.ids = ladder.roster.ids.copy()
    return plan


def _cells(values: NDArray[Any]) -> list[Any]:
    return [value if value == value else None for value in values.tolist()]  # NaN is null


def _has_counted_match(state: State) -> Mask:
    counted = state.matches.rows["status"] & UNCOUNTED == 0
    has = np.zeros(len(state.players), np.bool_)
    has[state.appearances.rows["player"][counted[state.appearances.rows["match"]]]] = True
    return has


def _differs(metrics: Metrics, players: Rows) -> Mask:
    differs: Mask = (metrics.farming != players["farming"]) | (metrics.smurf != players["smurf"])
    for field, noticeable in _NOTICEABLE.items():
        new, old = getattr(metrics, field), players[field]
        differs |= (np.abs(new - old) >= noticeable) | (np.isnan(new) != np.isnan(old))
    return differs


def _retired(snapshot: Snapshot) -> Mask:
    """Who has stopped being active since the last solve. If that was cut short, all who are not active."""
    state, progress = snapshot.state, snapshot.progress
    players = state.players.rows
    retired = (
        is_listed(players) & (players["clock"] != NEVER) & ~is_active(players, state.settings, state.clock)
    )
    if progress.solved_at is not None and progress.solve_id is None:
        retired &= is_active(players, state.settings, progress.solved_at)
    return np.asarray(retired)


def _groups(retired: Mask, corrected: Mask, measured: Mask) -> list[NDArray[np.intp]]:
    """The players of each part; at least one part.

    The retired go first, since they alone leave no trace by which the next solve could find them.
    """
    numbers = np.concatenate([np.flatnonzero(retired), np.flatnonzero((corrected | measured) & ~retired)])
    return [numbers[at : at + PLAYERS_A_PART] for at in range(0, max(len(numbers), 1), PLAYERS_A_PART)]


def is_due(ladder: Ladder, part: Solve) -> bool:
    """Whether `apply_solve` would take the part: it is the one expected, of a snapshot of this ladder."""
    progress, state = ladder.progress, ladder.state
    if part.part >= part.parts or part.matches > len(state.matches) or part.clock > state.clock:
        return False
    if part.part == 0:
        return part.revision == progress.revision
    return (part.solve_id, part.part) == (progress.solve_id, progress.next_part)


def apply_solve(ladder: Ladder, part: Solve) -> None:
    """Sets gaps and the centre, and moves no one. Passes over a part that is not due, or an unknown id."""
    if not is_due(ladder, part):
        return
    progress, state = ladder.progress, ladder.state
    if part.part == 0:
        progress.revision += 1
        take_anchoring(ladder, Anchoring(part.centre, part.reference, part.clock))
    more = part.part + 1 < part.parts
    progress.solve_id, progress.next_part = (part.solve_id, part.part + 1) if more else (None, 0)
    progress.unsolved = more or len(state.matches) > part.matches

    players, touched = state.players.rows, [_known(ladder, part.retired)[0]] if part.retired else []
    numbers, places = _known(ladder, part.insights.player)
    if state.settings.insight:
        for field in Metrics._fields:
            players[field][numbers] = np.array(getattr(part.insights, field), np.float64)[places]
        touched.append(numbers)
    if part.corrections.gap:
        if part.corrections.player != part.insights.player:
            numbers, places = _known(ladder, part.corrections.player)
        gaps = np.array(part.corrections.gap, np.float64)[places]
        moved = smoothing.have_moved(gaps, players["gap"][numbers])
        engine.intervene(state, SET_GAP, numbers[moved], gaps[moved])
        unfitted = state.matches.rows["first"][part.matches :][:1].min(initial=len(state.appearances))
        players["played_since_solve"][numbers] = players["last_appearance"][numbers] >= unfitted
        touched.append(numbers)
    if touched:
        state.players.touch(np.concatenate(touched))


def _known(ladder: Ladder, ids: list[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The numbers of the players whom the ladder has, each once, and their places among `ids`."""
    rows = ladder.roster.rows
    places = dict(zip(map(rows.get, ids), range(len(ids)), strict=True))
    places.pop(None, None)
    return np.array(list(places), np.int64), np.array(list(places.values()), np.int64)
