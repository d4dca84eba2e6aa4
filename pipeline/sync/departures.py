"""Finds the matches that were published from a file and are no longer in it.

Only a match that came from a file can go, and only if this is plainly the same file. Another month's file,
another club's, a rolling window and an extract all lack matches that must stay.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.snapshots import stored_history
from ladderline.pipeline.rating.layouts import STRUCK, VOID
from ladderline.pipeline.rating.tables import NONE
from ladderline.schemas.publishing import Source

IsDerived = Callable[[str], bool]
Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]

_FEW = 2  # rows that may go from a file however small it is
_RENAMED_SHARE = 0.1  # of its rows, the most that a file under another name may lose
_END_SHARE = 0.25  # the most that may go from the end of a file
_MANY_ALIKE = 10  # rewritten rows that show a file under another name to be the same


@dataclass
class Departures:
    source: Source
    edited: dict[int, int] = field(default_factory=dict)  # a row's place in the file, and its stored match
    gone: list[int] = field(default_factory=list)
    left: int = 0


class Game(NamedTuple):
    """A match between accounts. NONE is a player whom the ladder lacks, or who was erased."""

    time: int
    players: tuple[int, ...]  # sorted
    result: tuple[tuple[int, int, int], ...]  # each player's side, account and rank


def games_in(ladder: Ladder, history: History) -> list[Game]:
    each, erased = history.participants, set(np.flatnonzero(ladder.state.players.rows["erased"]).tolist())
    numbers = map(ladder.roster.rows.get, each.player, repeat(NONE))
    accounts = [NONE if number in erased else number for number in numbers]
    seats = list(zip(each.side.tolist(), accounts, each.rank.tolist(), strict=True))
    return [
        Game(time, tuple(sorted(accounts[start:end])), tuple(sorted(seats[start:end])))
        for time, (start, end) in zip(
            history.played_at.tolist(), pairwise(history.starts.tolist()), strict=True
        )
    ]


def _same_meeting(game: Game) -> list[Hashable]:
    return [(game.time, game.players)]


def _same_result(game: Game) -> list[Hashable]:
    return [game]


def _one_player_differs(game: Game) -> list[Hashable]:
    """A key for the line-up without each player, and one for all of it, in case one was added."""
    marks = list(map(hash, zip(game.players, strict=True)))
    whole = sum(marks)
    return [(game.time, whole - mark) for mark in [*marks, 0]]


def _time_differs(game: Game) -> list[Hashable]:
    return [game.result]


class _Likenesses:
    """Pairs stored matches with the file's new rows, each of which may be an edit of one."""

    def __init__(self, ladder: Ladder, history: History, rows: Numbers, derived: IsDerived) -> None:
        self._ladder, self._derived = ladder, derived
        places = np.flatnonzero(rows == NONE)
        self._new = dict(zip(places.tolist(), games_in(ladder, history.take(places)), strict=True))
        self._latest_known = history.played_at[rows != NONE].max(initial=np.iinfo(np.int64).min)

    def pair(self, rows: Numbers, taken: Iterable[int], *, loosely: bool) -> dict[int, int]:
        """Places in the file, each with its match. A row with an id of its own is never another's edit."""
        if not self._new:
            return {}
        state = self._ladder.state
        rows = rows[[self._derived(match_id.rstrip("+")) for match_id in self._ladder.match_ids.take(rows)]]
        stored = dict(
            zip(rows.tolist(), games_in(self._ladder, stored_history(self._ladder, rows)), strict=True)
        )
        used, pairs = set(taken), {}
        for keys in (_same_result, _same_meeting, _one_player_differs, _time_differs)[: 4 if loosely else 2]:
            if keys is _one_player_differs:  # a guess must not make a new row void
                stored = {r: game for r, game in stored.items() if not state.matches.rows["status"][r] & VOID}
            waiting: dict[Hashable, deque[int]] = defaultdict(deque)
            for row, game in stored.items():
                for key in keys(game):
                    waiting[key].append(row)
            for place, game in self._new.items() if stored else ():
                # A row at the end of the file is a rematch, and not an old match with its date put right.
                if place in used or (keys is _time_differs and game.time >= self._latest_known):
                    continue
                for queue in filter(None, map(waiting.get, keys(game))):
                    while queue and place not in used:
                        if stored.pop(row := queue.popleft(), None):
                            pairs[place] = row
                            used.add(place)
        return pairs


def _files(ladder: Ladder) -> Iterator[tuple[Source, Numbers]]:
    spans = defaultdict(list)
    for first, end, *marks in ladder.sources.rows.tolist():
        spans[Source(*marks)].append(np.arange(first, end))
    return ((source, np.concatenate(runs)) for source, runs in spans.items())


def find_departures(
    ladder: Ladder,
    history: History,
    rows: Numbers,
    present: Mask,
    dropped: Mask,
    source: Source,
    derived: IsDerived,
) -> Departures:
    """`rows` are the file's matches, `present` marks them, and `dropped` marks those that went before."""
    found, likenesses = Departures(source), None
    stored = ladder.state.matches.rows
    times, counted = stored["played_at"], stored["status"] & STRUCK == 0
    first, last = history.played_at.min(), history.played_at.max()
    is_extract = False
    for earlier, published in _files(ladder):
        same_name = earlier.name == source.name != 0
        shared, missing = int(present[published].sum()), published[~present[published] & ~dropped[published]]
        within = (times[missing] >= first) & (times[missing] <= last)
        if not shared and 2 * within.sum() <= len(missing):
            continue
        pairs = {}
        if len(missing):
            likenesses = likenesses or _Likenesses(ladder, history, rows, derived)
            # A few rows beyond the file's dates may have had the wrong date.
            strays = missing[~within] if (~within).sum() <= _FEW else missing[:0]
            pairable = np.union1d(_within_file(missing, times, first, last, None), strays)
            pairs = likenesses.pair(pairable, found.edited, loosely=0 < 2 * shared >= within.sum())
        if not shared and (2 * len(pairs) <= len(missing) or not (same_name or len(pairs) >= _MANY_ALIKE)):
            continue
        missing = missing[~np.isin(missing, list(pairs.values())) & counted[missing]]
        gone = _within_file(missing, times, first, last, shared + len(pairs) if same_name else None)
        if len(gone) > shared + len(pairs) or (not same_name and len(pairs) > shared > 0):
            continue  # another file, which has some rows in common with this one
        found.edited |= pairs
        if same_name or (len(gone) <= max(_FEW, _RENAMED_SHARE * shared) and source.files >= earlier.files):
            found.gone += gone.tolist()
        else:
            gone = gone[:0]
        found.left += len(missing) - len(gone)
        is_extract |= len(gone) < len(missing)
        if same_name:
            found.source = earlier
    if is_extract:
        found.source = source
    return found


def _within_file(missing: Numbers, times: Numbers, first: int, last: int, kept: int | None) -> Numbers:
    """A file that starts later is a window on the history. One that ends a little sooner has lost rows.

    `kept` counts the rows that it still has, or is None if it goes by another name.
    """
    at = times[missing]
    stays = at <= first if (at < first).any() else np.zeros(len(at), np.bool_)
    if (later := (at > last).sum()) and (kept is None or later > max(_FEW, _END_SHARE * kept)):
        stays |= at >= last
    return missing[~stays]
