"""The order and the turns by which a stored history is rated again."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.documents import Turn
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import link, mark_uncounted
from ladderline.pipeline.ladder.order import in_rating_order
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.seasons import start_season
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import NONE
from ladderline.schemas.model import ModelSettings


def rating_order(ladder: Ladder) -> NDArray[np.int64]:
    """Every stored match: in order of time as far as the last re-sort, and of arrival after it."""
    return in_rating_order(ladder.state.matches.rows["played_at"], ladder.notes.sorted_matches)


def _place_of(ladder: Ladder, turn: Turn) -> int:
    """How many matches are rated before the turn. Among re-sorted matches it keeps its time."""
    if turn.matches >= ladder.notes.sorted_matches:
        return turn.matches
    times = ladder.state.matches.rows["played_at"][: ladder.notes.sorted_matches]
    return int((times < turn.clock).sum() + (times[: turn.matches] == turn.clock).sum())


def turn_places(ladder: Ladder) -> list[tuple[int, Turn]]:
    """Each turn, after how many matches of the rating order it comes."""
    turns = ladder.notes.turns
    return list(zip(accumulate((_place_of(ladder, turn) for turn in turns), max), turns, strict=True))


def adopt_settings(state: State, settings: ModelSettings) -> None:
    """Those who have yet to play show the deviation that they would now start from."""
    state.settings, players = settings, state.players.rows
    waiting = players[players["matches"] == 0]
    state.start(waiting)
    players[players["matches"] == 0] = waiting


def take_turn(state: State, turn: Turn) -> None:
    if turn.settings:
        adopt_settings(state, turn.settings)
    else:
        start_season(state, turn.soft_reset)


def stretches(ladder: Ladder, *, floors: bool = False) -> Iterator[NDArray[np.int64]]:
    """Goes back to the start, and gives the counted matches from each turn to the next, to be rated.

    With `floors`, a turn that cleared them does so again.
    """
    state, order = ladder.state, rating_order(ladder)
    mark_uncounted(state.matches.rows, state.appearances.rows, state.players.rows, order)
    state.players.rows["last_appearance"] = NONE
    link(state.players.rows, state.appearances.rows, 0)
    counted = state.matches.rows["status"][order] & layouts.UNCOUNTED == 0
    state.settings = ladder.notes.first_settings
    state.forget_matches()
    ladder.rewritten, ladder.trailing, ladder.preparation, done = True, None, None, 0
    for place, turn in turn_places(ladder):
        yield order[done:place][counted[done:place]]
        done = place
        take_turn(state, turn)
        if floors and not (turn.keep_floors and state.settings.non_demotion):
            state.players.rows["floor"] = layouts.NO_FLOOR
    yield order[done:][counted[done:]]
