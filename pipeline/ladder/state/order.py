"""The order in which a ladder's matches are rated, and when one is too old to join the end of it.

A match's `row` counts from the first to arrive, and its `place` from the first to be rated.
"""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder.state.documents import Turn
from ladderline.pipeline.ladder.state.ladder import Ladder

OLD_DAYS = 30


def in_rating_order(played_at: NDArray[np.int64], resorted: int) -> NDArray[np.int64]:
    """The first `resorted` matches go in order of time, and the others in order of arrival."""
    order = np.arange(len(played_at))
    if resorted > 0:
        order[:resorted] = np.argsort(played_at[:resorted], kind="stable")
    return order


def rating_order(ladder: Ladder, start: int = 0) -> NDArray[np.int64]:
    """The rows of the stored matches from the place `start` on."""
    matches, resorted = ladder.state.matches.rows, ladder.notes.sorted_matches
    if start >= resorted:
        return np.arange(start, len(matches))
    return in_rating_order(matches["played_at"], resorted)[start:]


def first_place(ladder: Ladder, rows: NDArray[np.int64]) -> int:
    """That of the earliest of these matches; with none, the place after the last match."""
    first = int(rows.min(initial=len(ladder.state.matches)))
    return (
        first if first >= ladder.notes.sorted_matches else int(np.isin(rating_order(ladder), rows).argmax())
    )


def _place_of(ladder: Ladder, turn: Turn) -> int:
    """How many matches are rated before the turn. Among re-sorted matches it keeps its time."""
    if turn.matches >= ladder.notes.sorted_matches:
        return turn.matches
    times = ladder.state.matches.rows["played_at"][: ladder.notes.sorted_matches]
    return int((times < turn.clock).sum() + (times[: turn.matches] == turn.clock).sum())


def turn_places(ladder: Ladder) -> list[tuple[int, Turn]]:
    """Each turn that is not sealed, after how many matches of the rating order it comes."""
    turns = [turn for turn in ladder.notes.turns if not turn.is_sealed]
    return list(zip(accumulate((_place_of(ladder, turn) for turn in turns), max), turns, strict=True))


def is_old(played_at: Any, clock: int) -> Any:
    """Rated after so many later matches, it would distort the ladder until a re-sort. One time, or many."""
    return played_at < clock - OLD_DAYS * DAY
