"""Rates a stored history again from its first match, for a whole ladder and not for one correction."""

from collections.abc import Callable

import numpy as np

from ladderline.pipeline.ladder.corrections.replay import Replay, adopt, first_state, pages, take_turn
from ladderline.pipeline.ladder.corrections.rewrite import link, set_statuses, statuses_now
from ladderline.pipeline.ladder.corrections.undo import limit_peak
from ladderline.pipeline.ladder.solves.schedule import LookBack, Schedule, refresh_metrics
from ladderline.pipeline.ladder.state.documents import Turn
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import rating_order, turn_places
from ladderline.pipeline.rating import engine, layouts
from ladderline.pipeline.rating.tables import NONE


def rate_afresh(
    ladder: Ladder, on_progress: Callable[[], None] = lambda: None, look_back: LookBack | None = None
) -> None:
    """As `rate_history` would, with the ladder's seasons and changes of settings, and with new solves.

    The ledger and the peaks are written anew, so commands' adjustments go. What `set-floor` did stays.
    Sealed matches stand as they were rated, and the solves see only those that are in `look_back`.
    """
    state, progress, players = ladder.state, ladder.progress, ladder.state.players.rows
    sealed = int(ladder.tables["opening_ladder"].rows["interventions"].sum())
    limits = state.interventions.rows[sealed:]
    limits = limits[limits["kind"] == layouts.LIMIT_PEAK]
    stops: list[tuple[int, Turn | tuple[int, float] | None]] = [
        *turn_places(ladder),
        *zip(limits["place"].tolist(), limits[["player", "value"]].tolist(), strict=True),
        (len(state.matches), None),
    ]
    adopt(ladder, first_state(ladder))
    state.interventions.truncate(sealed)
    ladder.adjustments.truncate(0)
    players["kept_peak"], players["last_adjustment"], players["played_since_solve"] = np.nan, NONE, False
    progress.reference = progress.solved_at = None
    progress.smoothed_matches = progress.smoothed_revision = 0
    if look_back:
        progress.reference, progress.solved_at = look_back.anchoring.reference, look_back.anchoring.solved_at
        progress.smoothed_matches, progress.smoothed_revision = look_back.smoothed_matches, progress.revision
    for field in (*layouts.LEDGER, "expected", "offset", "weight", "swap"):
        state.appearances.rows[field] = np.nan if field in ("rating_before", "rating_after") else 0
    state.matches.rows["weight"] = state.matches.rows["season"] = 0

    order, schedule = rating_order(ladder), Schedule(ladder, look_back)
    for place, stop in sorted(stops, key=lambda stop: stop[0]):
        for rows, matches in pages(ladder, order[state.place : place]):
            engine.rate(state, rows, int(matches["participants"].sum()), solves=schedule.solves)
            on_progress()
        if isinstance(stop, Turn):
            take_turn(state, stop)
            schedule = Schedule(ladder, look_back)
            if not stop.keep_floors:
                players["kept_peak"] = np.nan
        elif stop:
            limit_peak(state, *stop)
    engine.catch_up(state)
    refresh_metrics(ladder)
    ladder.notes.undo, ladder.notes.revised_matches, ladder.rewritten = [], (0, 0), True


def recount(copy: Ladder) -> None:
    """For a copy loaded while its rater wrote, whose players may be newer than its history."""
    state, rows = copy.state, np.arange(len(copy.state.matches))
    for table in (state.checkpoints.table, *state.checkpoints.journals):
        table.truncate(0)  # they may be from several moments
    state.players.rows["last_appearance"] = NONE
    link(state.players.rows, state.appearances.rows, 0)
    set_statuses(copy, rows, statuses_now(copy, rows))
    Replay(copy, len(rows)).finish(copy)
