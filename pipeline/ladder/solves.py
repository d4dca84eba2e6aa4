"""A solve on its way through the log: planned from a snapshot, and applied by the rater part by part."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.insight.metrics import Metrics, measure
from ladderline.pipeline.ladder.documents import ENGINE
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.standings import is_active, is_listed, or_null
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.solve import Anchoring, Solver
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.rating.units import NEVER
from ladderline.schemas.events import Corrections, Insights, Solve

Mask = NDArray[np.bool_]

# An absent player's metrics creep as time passes. They are sent again once one has moved this far.
_NOTICEABLE = {"poe": 0.001, "clutch": 0.1, "entropy": 0.001, "activity_points": 0.1}

# Few enough to hold up a ladder's matches only briefly, and to fit a record even with the longest ids.
PLAYERS_A_PART = 180


def anchoring_of(ladder: Ladder) -> Anchoring:
    return Anchoring(ladder.state.centre, ladder.progress.reference, ladder.progress.solved_at)


def take_anchoring(ladder: Ladder, anchoring: Anchoring) -> None:
    progress = ladder.progress
    ladder.state.centre, progress.reference = anchoring.centre, anchoring.reference
    progress.solved_at = None if anchoring.solved_at == NEVER else anchoring.solved_at


def plan_solve(snapshot: Ladder, solve_id: str) -> list[Solve]:
    """The parts of one solve, to be sent in order. Changes nothing. Raises NotConvergedError.

    It reads the snapshot's name, progress, settings, ids and the tables `ladder`, `matches`, `appearances`
    and `players`. The players may have been read later than the rest.
    """
    state, ids = snapshot.state, snapshot.roster.ids
    players = state.players.rows
    with ThreadPoolExecutor(1) as beside:  # kernels let go of the interpreter
        measuring = beside.submit(measure, state) if state.settings.insight else None
        solution = Solver(state.settings).solve(
            players, state.matches.rows, state.appearances.rows, state.clock, anchoring_of(snapshot)
        )
        corrected = players["played_since_solve"] & _has_counted_match(state)
    metrics = measuring.result() if measuring else None
    measured = np.zeros(len(players), np.bool_)
    if metrics:
        measured = is_listed(players) & (corrected | _differs(metrics, players))
    retired = _retired(snapshot)

    def columns(numbers: NDArray[np.intp], *values: NDArray[Any]) -> list[list[Any]]:
        return [[ids[number] for number in numbers.tolist()], *(_cells(value[numbers]) for value in values)]

    targets = players["aim"] + solution.gap + solution.anchoring.centre
    groups = _groups(retired, corrected, measured)
    return [
        Solve(
            ladder=snapshot.name,
            solve_id=solve_id,
            revision=snapshot.progress.revision,
            matches=len(state.matches),
            part=part,
            parts=len(groups),
            clock=state.clock,
            centre=solution.anchoring.centre,
            reference=solution.anchoring.reference,
            corrections=Corrections(
                *columns(group[corrected[group]], targets, solution.curvature, solution.gap)
            ),
            insights=Insights(*columns(group[measured[group]], *(metrics or ()))),
            retired=columns(group[retired[group]])[0],
        )
        for part, group in enumerate(groups)
    ]


def _cells(values: NDArray[Any]) -> list[Any]:
    known = values == values  # NaN is null
    return list(values.tolist()) if known.all() else or_null(values, known)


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


def _retired(snapshot: Ladder) -> Mask:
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
    """Sets targets, and moves no one. A part that is not due, or an unknown id, is passed over."""
    if not is_due(ladder, part):
        return
    progress, state = ladder.progress, ladder.state
    if part.part == 0:
        progress.revision += 1
        if ladder.notes.engine == ENGINE:
            take_anchoring(ladder, Anchoring(part.centre, part.reference, part.clock))
    more = part.part + 1 < part.parts
    progress.solve_id, progress.next_part = (part.solve_id, part.part + 1) if more else (None, 0)
    progress.unsolved = more or len(state.matches) > part.matches

    numbers, places = _known(ladder, part.insights.player)
    if state.settings.insight:
        for field in Metrics._fields:
            state.players.rows[field][numbers] = np.array(getattr(part.insights, field), np.float64)[places]
        state.players.touch(numbers)
    if part.retired:
        state.players.touch(_known(ladder, part.retired)[0])

    if part.corrections.gap:
        if part.corrections.player != part.insights.player:
            numbers, places = _known(ladder, part.corrections.player)
        players = state.players.rows
        players["gap"][numbers] = np.array(part.corrections.gap)[places]
        unfitted = state.matches.rows["first"][part.matches :][:1].min(initial=len(state.appearances))
        players["played_since_solve"][numbers] = players["last_appearance"][numbers] >= unfitted
        state.players.touch(numbers)


def _known(ladder: Ladder, ids: list[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The numbers of the players whom the ladder has, each once, and their places among `ids`."""
    rows = ladder.roster.rows
    places = dict(zip(map(rows.get, ids), range(len(ids)), strict=True))
    places.pop(None, None)
    return np.array(list(places), np.int64), np.array(list(places.values()), np.int64)
