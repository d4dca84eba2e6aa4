"""Changes what stored matches say. A replay must follow."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.history import History, spans, starts_of
from ladderline.pipeline.ladder.documents import ENGINE
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import link, mark_uncounted
from ladderline.pipeline.ladder.runs import Runs, describe
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import Rows, Table, take


def rewrite_matches(ladder: Ladder, rows: NDArray[np.int64], history: History) -> None:
    """Even where that changes their shape. Its time grows with the matches that came after them."""
    state, start = ladder.state, int(rows.min())
    matches = take(state.matches.rows, np.arange(start, len(state.matches)))
    first, first_stat = int(matches["first"][0]), int(matches["first_stat"][0])
    new = take(state.matches.rows, rows)
    old = take(state.appearances.rows, lineups_of(new))
    appearances, stats = describe(Runs([ladder], history, [len(history)]), new)
    appearances["match"] = np.repeat(rows, history.sizes)
    _follow_players(old, appearances)

    # An adjustment lies between two matches, and stays there.
    moments = ladder.adjustments.rows["appearances"]
    later = np.flatnonzero(moments > first)
    before = np.searchsorted(matches["first"], moments[later])
    new["first"] += len(state.appearances)
    new["first_stat"] += len(state.stats)
    matches[rows - start] = new
    with relinking(ladder, first):
        _splice(state.appearances, first, appearances, matches["first"], matches["participants"])
    _splice(state.stats, first_stat, stats, matches["first_stat"], matches["stats"])
    state.matches.rewrite(start, matches)
    moments[later] = first + starts_of(matches["participants"])[before]
    ladder.adjustments.touch(later)


@contextmanager
def relinking(ladder: Ladder, first: int) -> Iterator[None]:
    """Inside this block, the appearances from `first` on may change hands or places."""
    state = ladder.state
    _unlink(state.players.rows, state.appearances.rows, first)
    yield
    previous = state.appearances.rows["previous"][first:].copy()
    link(state.players.rows, state.appearances.rows, first)
    state.appearances.touch(first + np.flatnonzero(previous != state.appearances.rows["previous"][first:]))


@kernel
def _unlink(players: Rows, appearances: Rows, first: int) -> None:
    for at in range(len(appearances) - 1, first - 1, -1):
        players[appearances[at].player].last_appearance = appearances[at].previous


def mark_again(ladder: Ladder, rows: NDArray[np.int64]) -> None:
    """Works out whether matches count, now that they have other players."""
    state = ladder.state
    mark_uncounted(state.matches.rows, state.appearances.rows, state.players.rows, rows)
    state.matches.touch(rows)


def _follow_players(old: Rows, new: Rows) -> None:
    """The ledger follows its player to any side, and says nothing of one who is new to the match."""
    places = {key: at for at, key in enumerate(old[["match", "player"]].tolist())}
    for at, key in enumerate(new[["match", "player"]].tolist()):
        if key in places:
            for field in layouts.LEDGER:
                new[field][at] = old[field][places[key]]
            if new["listed_as"][at] == new["player"][at]:
                new["listed_as"][at] = old["listed_as"][places.pop(key)]


def _splice(
    table: Table, start: int, added: Rows, firsts: NDArray[np.integer], counts: NDArray[np.integer]
) -> None:
    """Puts each match's rows, out of the table and `added` after it, in order from `start`. Sets `firsts`."""
    table.extend(added)
    table.rewrite(start, take(table.rows, spans(firsts, counts)))
    firsts[:] = start + starts_of(counts)[:-1]


def free_labels(ladder: Ladder) -> bool:
    """Where over half of a limit is used, takes the labels that only void matches have from them.

    Says whether it took any, which numbers the others anew.
    """
    freed = False
    state, matches = ladder.state, ladder.state.matches.rows
    for field, labels in ladder.labels.items():
        if 2 * len(labels.names) <= labels.limit or ladder.notes.engine < ENGINE:
            continue
        standing = matches["status"] & layouts.VOID == 0
        numbers, live = {
            "race": (state.appearances.rows["race"], standing.repeat(matches["participants"])),
            "stat": (state.stats.rows["name"], standing.repeat(matches["stats"])),
        }.get(field) or (matches[field], standing)
        used = np.bincount(numbers[live], minlength=len(labels.names) + 1) > 0
        used[0] = False
        if used[1:].all():
            continue
        freed = ladder.rewritten = True
        numbers[:] = (np.cumsum(used) * used)[numbers]
        labels.names[:] = [name for name, kept in zip(labels.names, used[1:].tolist(), strict=True) if kept]
    ladder.follow_notes()
    return freed
