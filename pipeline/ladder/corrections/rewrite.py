"""Changes what stored matches say. A replay must follow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.history import spans, starts_of
from ladderline.pipeline.ladder.matches.incoming import number_results
from ladderline.pipeline.ladder.matches.intake import mark_uncounted, take_in
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import NONE, Rows, Table, take
from ladderline.schemas.events import Result

_CONTENT = (
    "played_at",
    "importance",
    "first",
    "first_stat",
    "map",
    "format",
    "stats",
    "sides",
    "participants",
)


def rewrite_matches(ladder: Ladder, rows: NDArray[np.int64], results: Sequence[Result]) -> None:
    """Even where that changes their shape. Its time grows with the matches that came after them.

    The new versions are taken in after the last match, and then moved into place.
    """
    state, start, count = ladder.state, int(rows.min()), len(ladder.state.matches)
    matches = state.matches.rows[start:].copy()
    first, first_stat = int(matches["first"][0]), int(matches["first_stat"][0])
    old, first_new = (
        take(state.appearances.rows, lineups_of(take(matches, rows - start))),
        len(state.appearances),
    )
    # An adjustment lies between two matches, and stays there.
    moments = ladder.adjustments.rows["appearances"]
    later = np.flatnonzero(moments > first)
    before = np.searchsorted(matches["first"], moments[later])

    take_in(ladder, number_results(ladder, results, [True] * len(rows)), np.full(len(rows), NONE))
    new, appearances = state.matches.rows[count:], state.appearances.rows[first_new:]
    for field in (*_CONTENT, "unscored"):
        matches[field][rows - start] = new[field]
    status = matches["status"][rows - start] & layouts.VOID | layouts.CORRECTED
    matches["status"][rows - start] = status | new["status"]
    with relinking(ladder, first):
        appearances["match"] = np.repeat(rows, new["participants"])
        _follow_players(old, appearances)
        _splice(state.appearances, first, matches["first"], matches["participants"])
    _splice(state.stats, first_stat, matches["first_stat"], matches["stats"])
    state.matches.rewrite(start, matches)
    moments[later] = first + starts_of(matches["participants"])[before]
    ladder.adjustments.touch(later)


def _follow_players(old: Rows, new: Rows) -> None:
    """The ledger follows its player to any side, and says nothing of one who is new to the match."""
    places = {key: at for at, key in enumerate(old[["match", "player"]].tolist())}
    for at, key in enumerate(new[["match", "player"]].tolist()):
        if key in places:
            for field in layouts.LEDGER:
                new[field][at] = old[field][places[key]]
            if new["listed_as"][at] == new["player"][at]:
                new["listed_as"][at] = old["listed_as"][places.pop(key)]


def _splice(table: Table, start: int, firsts: NDArray[np.integer], counts: NDArray[np.integer]) -> None:
    """Puts each match's rows in order from `start`, and drops the others. Sets `firsts`."""
    table.rewrite(start, take(table.rows, spans(firsts, counts)))
    firsts[:] = start + starts_of(counts)[:-1]


@contextmanager
def relinking(ladder: Ladder, first: int) -> Iterator[None]:
    """Inside this block, the appearances from `first` on may change hands or places."""
    players, appearances = ladder.state.players, ladder.state.appearances
    heads = players.rows["last_appearance"].copy()
    _unlink(players.rows, appearances.rows, first)
    yield
    previous = appearances.rows["previous"][first:].copy()
    link(players.rows, appearances.rows, first)
    appearances.touch(first + np.flatnonzero(previous != appearances.rows["previous"][first:]))
    players.touch(np.flatnonzero(heads != players.rows["last_appearance"]))


@kernel
def _unlink(players: Rows, appearances: Rows, first: int) -> None:
    for at in range(len(appearances) - 1, first - 1, -1):
        players[appearances[at].player].last_appearance = appearances[at].previous


@kernel
def link(players: Rows, appearances: Rows, start: int) -> None:
    """Adds the appearances from `start` on to their players' lists."""
    for at in range(start, len(appearances)):
        player = players[appearances[at].player]
        appearances[at].previous = player.last_appearance
        player.last_appearance = at


def statuses_now(ladder: Ladder, rows: NDArray[np.int64]) -> NDArray[np.uint8]:
    """What the matches' statuses should be, by their players and who is banned."""
    matches = take(ladder.state.matches.rows, rows)
    _mark_each(matches, ladder.state.appearances.rows, ladder.state.players.rows)
    return matches["status"].copy()


@kernel
def _mark_each(matches: Rows, appearances: Rows, players: Rows) -> None:
    for match in matches:
        mark_uncounted(match, appearances, players)


def set_statuses(ladder: Ladder, rows: NDArray[np.int64], statuses: NDArray[np.uint8]) -> None:
    ladder.state.matches.rows["status"][rows] = statuses
    ladder.state.matches.touch(rows)


def matches_of(ladder: Ladder, accounts: list[int]) -> NDArray[np.int64]:
    """Every stored match of each of the accounts."""
    appearances = ladder.state.appearances.rows
    last = ladder.state.players.rows["last_appearance"][accounts]
    rows = np.empty(_list_matches(appearances, last, np.empty(0, np.int64)), np.int64)
    _list_matches(appearances, last, rows)
    return rows


@kernel
def _list_matches(appearances: Rows, last: NDArray[np.int32], rows: NDArray[np.int64]) -> int:
    """Fills as much of `rows` as there is, and says how much is needed."""
    count = 0
    for start in last:
        at = start
        while at != NONE:
            if count < len(rows):
                rows[count] = appearances[at].match
            count, at = count + 1, appearances[at].previous
    return count


def free_labels(ladder: Ladder) -> bool:
    """Where over half of a limit is used, takes the labels that only void matches have from them.

    Says whether it took any, which numbers the others anew. So it takes none once matches are sealed.
    """
    freed = False
    state, matches = ladder.state, ladder.state.matches.rows
    for field in ("map", "race", "format", "stat", "role"):
        labels = ladder.labels[field]
        if 2 * len(labels.names) <= labels.limit or ladder.notes.sealed:
            continue
        live = matches["status"] & layouts.VOID == 0
        if field in ("race", "role"):
            numbers, live = state.appearances.rows[field], live.repeat(matches["participants"])
        elif field == "stat":
            numbers, live = state.stats.rows["name"], live.repeat(matches["stats"])
        else:
            numbers = matches[field]
        used = np.bincount(numbers[live], minlength=len(labels.names) + 1) > 0
        used[0] = False
        if used[1:].all():
            continue
        freed = ladder.rewritten = True
        numbers[:] = (np.cumsum(used) * used)[numbers]
        labels.names[:] = [name for name, kept in zip(labels.names, used[1:].tolist(), strict=True) if kept]
    if freed:
        ladder.follow_notes()
    return freed
