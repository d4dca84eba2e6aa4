"""Commands that change the history, or rate it again: correct, resort and rerate."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import to_micros
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.commands.waiting import check_room_to_wait, waiting_for
from ladderline.pipeline.ladder.corrections.replay import replay
from ladderline.pipeline.ladder.corrections.rewrite import free_labels, rewrite_matches, set_statuses
from ladderline.pipeline.ladder.corrections.undo import (
    Fact,
    change_of,
    players_in,
    take_history_peaks,
    undoably,
)
from ladderline.pipeline.ladder.matches.intake import fingerprints
from ladderline.pipeline.ladder.matches.play import note_new_time
from ladderline.pipeline.ladder.matches.stored import stored_history
from ladderline.pipeline.ladder.sealing.afresh import SealedPages, rate_all_afresh
from ladderline.pipeline.ladder.standings.changes import note_before
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import rating_order
from ladderline.pipeline.rating.layouts import VOID
from ladderline.pipeline.rating.tables import NONE
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Correct, Rerate, Resort


def correct(ladder: Ladder, command: Correct) -> Effect:
    for at, result in enumerate(command.matches):
        if (
            to_micros(result.played_at) < ladder.notes.cut
            and ladder.match_ids.find([result.match_id]) == NONE
        ):
            raise InputError(f"matches[{at}]: it is dated before the ladder's cut, and a sealed match stands")
    match_ids = [result.match_id for result in command.matches]
    rows = ladder.match_ids.find(match_ids)
    unseen = [command.matches[at] for at in np.flatnonzero(rows == NONE)]
    check_room_to_wait(ladder, [result.match_id for result in unseen], "matches")
    ladder.enrol(player.id for result in command.matches for side in result.sides for player in side.players)
    for result in unseen:
        waiting = waiting_for(ladder, result.match_id)
        waiting.result, waiting.void = deepcopy(result), waiting.void and not command.restore
    results, rows = [command.matches[at] for at in np.flatnonzero(rows != NONE)], rows[rows != NONE]
    if not results:
        return Effect(note_before(ladder, []), match_ids=match_ids)

    before, were, players = note_before(ladder, []), _facts_of(ladder, rows), players_in(ladder, rows)
    times = ladder.state.matches.rows["played_at"][rows]
    for result, time in zip(results, times.tolist(), strict=True):
        note_new_time(ladder, result, time)
    rewrite_matches(ladder, rows, results)
    matches = ladder.state.matches.rows
    if command.restore:
        set_statuses(ladder, rows, matches["status"][rows] & ~np.uint8(VOID))
    reordered = (rows < ladder.notes.sorted_matches) & (matches["played_at"][rows] != times)
    before = replay(ladder, None if free_labels(ladder) or reordered.any() else rows, before)
    if change := change_of(_facts_of(ladder, rows), were):
        players = np.union1d(players, players_in(ladder, rows))
        before = undoably(ladder, change, before, players, lambda: take_history_peaks(ladder, players))
    return Effect(before, match_ids=match_ids)


def _facts_of(ladder: Ladder, rows: NDArray[np.int64]) -> list[Fact]:
    """What the matches say, and which are void."""
    voided = rows[ladder.state.matches.rows["status"][rows] & VOID > 0]
    history = stored_history(ladder, rows)
    versions = zip(history.match_id, fingerprints(history).tolist(), strict=True)
    return [*versions, *(("void", match_id) for match_id in ladder.match_ids.take(voided))]


def resort(ladder: Ladder, _command: Resort) -> Effect:
    """What a solve said comes after every match that it had seen."""
    before, order, interventions = note_before(ladder, []), rating_order(ladder), ladder.state.interventions
    ladder.notes.sorted_matches, ladder.notes_changed = len(order), True
    passed = np.append(0, np.maximum.accumulate(np.argsort(rating_order(ladder))[order]) + 1)
    places = interventions.rows["place"]
    places[places > 0] = passed[places[places > 0]]  # the others are sealed
    interventions.touch_all()
    return Effect(replay(ladder, None, before))


def rerate(
    ladder: Ladder,
    _command: Rerate,
    sealed: SealedPages | None = None,
    on_progress: Callable[[], None] = lambda: None,
) -> Effect:
    before = note_before(ladder)
    rate_all_afresh(ladder, sealed, on_progress)
    ladder.progress.epoch += 1
    return Effect(before, in_ledger=True)
