"""Rates the stored history again, after a command has changed it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from pipeline.ladder.documents import Turn
from pipeline.ladder.ladder import Ladder
from pipeline.ladder.matches import link, mark_uncounted
from pipeline.rating import engine, layouts
from pipeline.rating.context import start_season
from pipeline.rating.tables import NONE


def rating_order(ladder: Ladder) -> NDArray[np.int64]:
    """Every stored match: in order of time as far as the last re-sort, and of arrival after it."""
    order = np.arange(len(ladder.state.matches))
    resorted = ladder.notes.sorted_matches
    order[:resorted] = np.argsort(ladder.state.matches.rows["played_at"][:resorted], kind="stable")
    return order


def _place_of(ladder: Ladder, turn: Turn) -> int:
    """How many matches are rated before the turn. Among re-sorted matches it keeps its time."""
    if turn.matches >= ladder.notes.sorted_matches:
        return turn.matches
    times = ladder.state.matches.rows["played_at"][: ladder.notes.sorted_matches]
    return int((times < turn.clock).sum() + (times[: turn.matches] == turn.clock).sum())


def replay(ladder: Ladder) -> None:
    """Works out skill, context and counts from the first match on, and θ as it would be with no solves."""
    state, order = ladder.state, rating_order(ladder)
    mark_uncounted(ladder, order)
    state.players.rows["last_appearance"] = NONE
    link(state.players.rows, state.appearances.rows, 0)
    counted = state.matches.rows["status"][order] & layouts.UNCOUNTED == 0
    state.settings = ladder.notes.first_settings
    state.forget_matches()
    done = 0
    for turn in ladder.notes.turns:
        place = max(done, _place_of(ladder, turn))
        engine.rate_again(state, order[done:place][counted[done:place]])
        done = place
        if turn.settings:
            state.settings = turn.settings
        else:
            start_season(state)
    engine.rate_again(state, order[done:][counted[done:]])
    ladder.rewritten = True


@contextmanager
def correcting(ladder: Ladder) -> Iterator[None]:
    """Change the history inside this block, and add no players there.

    Each θ moves by the difference between replays with and without the change, so the solves' work stays.
    """
    players = ladder.state.players.rows
    live = {field: players[field].copy() for field in ("rating", "curvature")}
    replay(ladder)
    without = {field: players[field].copy() for field in live}
    yield
    replay(ladder)
    for field in live:
        players[field] = live[field] + (players[field] - without[field])
    players["curvature"] = np.maximum(players["curvature"], 0)
