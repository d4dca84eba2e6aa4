"""Changes what stored matches say. A replay must follow."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History, spans, starts_of
from ladderline.pipeline.ladder.documents import ENGINE
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import describe
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import Rows, Table, take


def rewrite_matches(ladder: Ladder, rows: NDArray[np.int64], history: History) -> None:
    """Even where that changes their shape."""
    state, matches = ladder.state, ladder.state.matches.rows
    new, old = take(matches, rows), take(state.appearances.rows, lineups_of(take(matches, rows)))
    appearances, stats = describe(ladder, new, history)
    appearances["match"] = np.repeat(rows, history.sizes)
    _follow_players(old, appearances)

    # An adjustment lies between two matches, and stays there.
    moments = ladder.adjustments.rows["appearances"]
    before = np.searchsorted(matches["first"], moments)
    new["first"] += len(state.appearances)
    new["first_stat"] += len(state.stats)
    matches[rows] = new
    state.appearances = _spliced(state.appearances, appearances, matches["first"], matches["participants"])
    state.stats = _spliced(state.stats, stats, matches["first_stat"], matches["stats"])
    moments[:] = starts_of(matches["participants"])[before]


def _follow_players(old: Rows, new: Rows) -> None:
    """The ledger follows its player to any side, and says nothing of one who is new to the match."""
    places = {key: at for at, key in enumerate(old[["match", "player"]].tolist())}
    for at, key in enumerate(new[["match", "player"]].tolist()):
        if key in places:
            for field in layouts.LEDGER:
                new[field][at] = old[field][places[key]]
            if new["listed_as"][at] == new["player"][at]:
                new["listed_as"][at] = old["listed_as"][places.pop(key)]


def _spliced(table: Table, added: Rows, firsts: NDArray[np.integer], counts: NDArray[np.integer]) -> Table:
    """Each match's rows, out of the table and `added` after it, put back in order. Updates `firsts`."""
    table.extend(added)
    spliced = Table(take(table.rows, spans(firsts, counts)))
    firsts[:] = starts_of(counts)[:-1]
    return spliced


def free_labels(ladder: Ladder) -> None:
    """Where over half of a limit is used, takes the labels that only void matches have from them."""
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
        numbers[:] = (np.cumsum(used) * used)[numbers]
        labels.names[:] = [name for name, kept in zip(labels.names, used[1:].tolist(), strict=True) if kept]
    ladder.follow_notes()
