"""Commands that change the history: correct and resort."""

from copy import deepcopy

import numpy as np

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.changes import note_before
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.commands.waiting import check_room_to_wait, waiting_for
from ladderline.pipeline.ladder.correcting import correcting
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.rewriting import mark_again, rewrite_matches
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.tables import NONE
from ladderline.schemas.events import Correct, Resort


def correct(ladder: Ladder, command: Correct) -> Effect:
    history = History.of(command.matches)
    rows = ladder.match_ids.find(history.match_id)
    unseen = [command.matches[at] for at in np.flatnonzero(rows == NONE)]
    check_room_to_wait(ladder, [result.match_id for result in unseen], "matches")
    ladder.enrol(history.participants.player)
    for result in unseen:
        waiting = waiting_for(ladder, result.match_id)
        waiting.result, waiting.void = deepcopy(result), waiting.void and not command.restore
    seen = np.flatnonzero(rows != NONE)
    if not len(seen):
        return Effect(note_before(ladder, []), match_ids=history.match_id)

    before, rows, right = note_before(ladder), rows[seen], history.take(seen)
    matches = ladder.state.matches.rows
    reordered = (rows < ladder.notes.sorted_matches) & (matches["played_at"][rows] != right.played_at)
    with correcting(ladder, None if reordered.any() else rows):
        rewrite_matches(ladder, rows, right)
        mark_again(ladder, rows)
        status = ladder.state.matches.rows["status"]
        status[rows] |= layouts.CORRECTED
        if command.restore:
            status[rows] &= ~np.uint8(layouts.VOID)
    return Effect(before, match_ids=history.match_id)


def resort(ladder: Ladder, _command: Resort) -> Effect:
    before = note_before(ladder)
    with correcting(ladder, None):
        ladder.notes.sorted_matches, ladder.notes_changed = len(ladder.state.matches), True
    return Effect(before)
