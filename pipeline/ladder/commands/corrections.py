"""Commands that change the history: void, correct and resort."""

from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.changes import note_before
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.documents import Waiting
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.replay import correcting
from ladderline.pipeline.ladder.rewriting import rewrite_matches
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import NONE, take
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Correct, Resort, Void


def _check_room_to_wait(ladder: Ladder, unseen: list[str], field: str) -> None:
    if len(ladder.notes.waiting.keys() | unseen) > limits.WAITING:
        raise InputError(f"{field}: at most {limits.WAITING:,} commands can wait for matches not yet seen")


def _waiting_for(ladder: Ladder, match_id: str) -> Waiting:
    ladder.notes_changed = True
    return ladder.notes.waiting.setdefault(match_id, Waiting())


def void(ladder: Ladder, command: Void) -> Effect:
    rows = ladder.match_ids.find(command.match_ids)
    unseen = [command.match_ids[at] for at in np.flatnonzero(rows == NONE)]
    _check_room_to_wait(ladder, unseen, "match_ids")
    for match_id in unseen:
        _waiting_for(ladder, match_id).void = True
    status, rows = ladder.state.matches.rows["status"], rows[rows != NONE]
    if (status[rows] & layouts.VOID).all():
        return Effect(note_before(ladder, []), match_ids=command.match_ids)
    before, restored = note_before(ladder), _ratings_before(ladder, rows)
    with correcting(ladder):
        status[rows] |= layouts.VOID
    players = ladder.state.players.rows
    for player, rating in restored.items():
        if players["matches"][player]:
            players["rating"][player] = rating
    return Effect(before, match_ids=command.match_ids)


def _ratings_before(ladder: Ladder, rows: NDArray[np.int64]) -> dict[int, float]:
    """If no match was rated after these, what their players had before them: so an undo is exact."""
    state, first = ladder.state, int(rows.min())
    counted = first + np.flatnonzero(state.matches.rows["status"][first:] & layouts.UNCOUNTED == 0)
    if first < ladder.notes.sorted_matches or not np.isin(counted, rows).all():
        return {}
    ratings: dict[int, float] = {}
    for own in take(state.appearances.rows, lineups_of(take(state.matches.rows, counted)))[::-1]:
        player = int(own["player"])
        # A command since then has moved the player, or the match was not rated for them.
        if not abs(ratings.get(player, state.players.rows["rating"][player]) - own["rating_after"]) < 1e-4:
            return {}
        ratings[player] = float(own["rating_before"])
    return ratings


def correct(ladder: Ladder, command: Correct) -> Effect:
    history = History.of(command.matches)
    rows = ladder.match_ids.find(history.match_id)
    unseen = [command.matches[at] for at in np.flatnonzero(rows == NONE)]
    _check_room_to_wait(ladder, [result.match_id for result in unseen], "matches")
    ladder.enrol(history.participants.player)
    for result in unseen:
        waiting = _waiting_for(ladder, result.match_id)
        waiting.result, waiting.void = deepcopy(result), waiting.void and not command.restore
    seen = np.flatnonzero(rows != NONE)
    if not len(seen):
        return Effect(note_before(ladder, []), match_ids=history.match_id)

    before, rows = note_before(ladder), rows[seen]
    status = ladder.state.matches.rows["status"]
    with correcting(ladder):
        rewrite_matches(ladder, rows, history.take(seen))
        status[rows] |= layouts.CORRECTED
        if command.restore:
            status[rows] &= ~np.uint8(layouts.VOID)
    return Effect(before, match_ids=history.match_id)


def resort(ladder: Ladder, _command: Resort) -> Effect:
    before = note_before(ladder)
    with correcting(ladder):
        ladder.notes.sorted_matches = len(ladder.state.matches)
    return Effect(before)
