"""Brings a ladder's ratings into line with a change to its history."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.rewriting import free_labels
from ladderline.pipeline.ladder.standings import is_active
from ladderline.pipeline.ladder.trailing import LEARNT_TABLES, Replay, is_long
from ladderline.pipeline.rating.layouts import PLAYED
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import bytes_of

_STEERED = ("rating", "aim", "lift")  # the fields of PLAYED in which a solve has a hand
_PLAYED_BYTES = np.dtype(PLAYED).itemsize  # with which a player's row begins


@contextmanager
def correcting(ladder: Ladder, rows: NDArray[np.int64] | None, begun: Replay | None = None) -> Iterator[None]:
    """Change the matches `rows` inside this block, or with None their order. Add no players there.

    Skills become those of the new history. Each θ moves by the difference between replays with and without
    the change, so the solves' work stays. `begun` is a replay of the history as it is about to be.
    The caller touches the players whose rows come to differ.
    """
    kept = ladder.trailing or Replay(ladder)
    while rows is not None and kept.trail(ladder, revising=False, short_of=rows):
        pass
    without = _steered(_finished(ladder, kept, revising=False))
    ladder.trailing = ladder.preparation = None
    yield
    if free_labels(ladder) or rows is None:
        kept = Replay(ladder)
    elif not kept.is_before(rows):
        kept = begun or Replay(ladder)
    kept.flipped = kept.flipped[:0]
    while kept.trail(ladder, revising=True):
        pass
    kept.revise(ladder)
    _adopt(ladder, _finished(ladder, kept, revising=True), without)
    ladder.trailing, ladder.revised = kept if is_long(ladder) else None, True


def _finished(ladder: Ladder, kept: Replay, *, revising: bool) -> State:
    """The state at the end of the history. `kept` stays where it is."""
    rest = kept.copy()
    rest.finish(ladder, revising=revising)
    rest.revise(ladder)
    return rest.state


def _steered(state: State) -> dict[str, NDArray[np.float64]]:
    return {field: state.players.rows[field].copy() for field in _STEERED}


def _adopt(ladder: Ladder, replayed: State, without: dict[str, NDArray[np.float64]]) -> None:
    state, players = ladder.state, ladder.state.players.rows
    live, had_played = _steered(state), players["matches"] > 0
    clock, ranked_since, centre = state.clock, state.ranked_since, state.centre
    bytes_of(players)[:, :_PLAYED_BYTES] = bytes_of(replayed.players.rows)[:, :_PLAYED_BYTES]
    has_played = players["matches"] > 0
    for field, now in _steered(replayed).items():
        moved = np.where(now == without[field], live[field], now + (live[field] - without[field]))
        players[field] = np.where(had_played & has_played, moved, now)
    # Those whose first match now counts came in at the ladder's level, unless at a seed.
    players["rating"][has_played & ~had_played & np.isnan(players["seed"])] += centre

    replayed.centre = centre
    for name in ("ladder", *LEARNT_TABLES):
        getattr(state, name).rewrite(0, getattr(replayed, name).rows)
    # The clock may have moved, and with it who is ranked and who is active.
    clocks, settings = players["clock"], state.settings
    crossed = (clocks >= state.ranked_since) != (clocks >= ranked_since)
    crossed |= is_active(players, settings, state.clock) != is_active(players, settings, clock)
    state.players.touch(np.flatnonzero(crossed))
