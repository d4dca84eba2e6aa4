"""Matches of several sides in one row: numbered or listed players, places, or a score sheet."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np

from ladderline.pipeline.files.grid import Cells, Note, Table, fold, is_missing, numbered
from ladderline.pipeline.files.headers import Layout, key_of, show_headers
from ladderline.pipeline.files.line_ups import Split, any_separator, exploded, one_row_a_player, splitter
from ladderline.pipeline.files.matches import FileMatches, without_asides
from ladderline.pipeline.files.numbers import whole_ids
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.outcomes import is_draw
from ladderline.pipeline.files.players import from_seats
from ladderline.pipeline.history import History
from ladderline.schemas.errors import InputError

_SCORE_OF = re.compile(r"(?:'s)?[ _](?:score|points|pts)$", re.IGNORECASE)
_NO_NAME = re.compile(r"_|^[a-z]+[A-Z]")  # as programs write their fields
_TRIED_ROWS, _TRIED_COLUMNS = 1_000, 10


def _with(table: Table, field: str, cells: Cells) -> Table:
    return replace(table, headers={field: field, **table.headers}).having(field, cells)


def _with_winners(table: Table, split: Split) -> Table:
    """Gives each player a result, from a cell that names those who won, or their side."""

    def won(winner: str, name: str) -> str:
        return "1" * (bool(name) and fold(name) in map(fold, [winner, *split(winner)]))

    def side_won(winner: str, side: str) -> str:
        return "1" * (key_of(winner) in (noun + key_of(side) for noun in ("", "p", "player", "team")))

    winner = table["winner"]
    first = np.zeros(len(table), bool)
    for field in ("player", "name"):
        first |= winner.joined(table[field], won).map(bool, bool)
    if not first.any():
        first = winner.joined(table["side"], side_won).map(bool, bool)
    open_ended = winner.map(lambda text: is_missing(text) or is_draw(text), bool)
    table.refuse(
        ~np.isin(table.groups, table.groups[first]) & ~open_ended,
        lambda row: f"{table.shown('winner', row)} is none of the row's players",
    )
    sides = table.groups * len(table["side"].values) + table["side"].numbers()
    drawn = winner.map(is_draw, bool)
    codes = np.where(np.isin(sides, sides[first]), 1, np.where(open_ended, 2 + drawn, 0))
    return _with(table, "result", Cells(codes.astype(np.int32), ["loss", "win", "", "draw"]))


def _check_scored(table: Table, seat: str) -> None:
    scored = table[f"score_{seat}"].map(lambda text: not is_missing(text) and text != "0", bool)
    unseated = scored & table.blank([f"player_{seat}"])
    table.refuse(unseated, lambda row: f"{table.shown(f'score_{seat}', row)} has no player")


def _look_like_ids(history: History) -> bool:
    """Whether a sheet could be of other numbers than players' scores. Ids would fill two columns or more."""
    names = Cells.of(history.participants.player)
    filled = np.bincount(names.codes) / len(history)
    if filled.min() == 1 and 2 * sum(bool(_NO_NAME.search(name)) for name in names.values) >= len(filled):
        return True
    full, usual = (
        [history.participants.score[names.codes == at][:_TRIED_ROWS] for at in columns[:_TRIED_COLUMNS]]
        for columns in (np.flatnonzero(filled == 1), np.flatnonzero(filled > 0.5))
    )
    scale = min((np.abs(one).max(initial=1) * max(1, 10 / len(one)) for one in usual), default=np.inf)
    return any(  # both are on another scale, or are never level, as nobody plays themself
        min(np.median(one), np.median(other)) > scale
        or ((one != other).all() and np.equal.outer(one, other).sum() > 4 * len(one))
        for one, other in combinations(full, 2)
    )


def _check_sheet(name: str, history: History) -> None:
    """Nothing but numbers says what the columns are."""
    scores, firsts = history.participants.score, history.starts[:-1]
    low, high = np.minimum.reduceat(scores, firsts), np.maximum.reduceat(scores, firsts)
    if ((low == 1) & (high <= history.sizes)).mean() > 0.9:
        raise InputError(
            f"{name}: the numbers could be places or points; give --best-score low for places, "
            "or --best-score high"
        )
    if _look_like_ids(history):
        raise InputError(
            f"{name}: {show_headers(dict.fromkeys(history.participants.player))} could be players above "
            "their scores, or hold ids and results; give --best-score high or low if they are players, or "
            "name the columns, as in --column player_a=HEADER --column player_b=HEADER --column result=HEADER"
        )


def _in_two_teams(long: Table) -> bool:
    """Whether the players share scores as two teams would, match after match."""
    teams = numbered(long.groups, long["score"].numbers())
    sizes, matches = np.bincount(teams), int(np.count_nonzero(np.bincount(long.groups)))
    return matches > 1 and len(sizes) == 2 * matches and bool((sizes > 1).mean() > 0.9)


def _seated(table: Table, layout: Layout) -> Table:
    """With a player, and a rank or a score, for each seat."""
    for side, seat in layout.seats:
        if layout.kind == "finishers":
            table = _with(table, f"rank_{side}", Cells(np.zeros(len(table), np.int32), [side]))
        elif layout.kind == "sheet":
            field = f"score_{seat}" if f"score_{seat}" in table else f"result_{seat}"
            absent = table[field].map(lambda text: is_missing(text) or fold(text) in ("x", "dnp"), np.int32)
            table = _with(
                table, f"player_{seat}", Cells(absent, [_SCORE_OF.sub("", table.headers[field]), ""])
            )
        elif len(dict(layout.seats)) == len(layout.seats):
            _check_scored(table, seat)
    return table


def from_several(table: Table, layout: Layout, options: ReadOptions, note: Note) -> FileMatches:
    table.refuse_faults()
    table = without_asides(
        table, [f for f in table.cells if f.startswith(("player_", "score_", "result_"))], note
    )
    table, players = _seated(table, layout), [f"player_{seat}" for _, seat in layout.seats]
    table = whole_ids(
        table.skipping(table.blank(players), "with no players", note), ["match_id", "winner", *players]
    )
    given = splitter([re.escape(options.team_separator)]) if options.team_separator else None
    if layout.kind == "listed":
        long = exploded(
            one_row_a_player(table, layout.seats), given or any_separator, ("player", "score", "rank")
        )
        long = long.having("side", long["player"])
    else:
        long = one_row_a_player(table, layout.seats, given)
    if "winner" in long:
        long = _with_winners(long, given or any_separator)
    alone = (
        long.headers["side"] == "side"
        and len(dict(layout.seats)) == len(layout.seats)
        and (layout.kind == "listed" or not given)
    )
    remarks = []
    if alone and "score" not in long and "result" in long:  # several winners may then be a team
        long = replace(long, cells={field: cells for field, cells in long.cells.items() if field != "side"})
    elif alone and "score" in long and _in_two_teams(long):
        long, remarks = long.having("side", long["score"]), ["those with the same score are one side"]
    file = from_seats(long, options, note)
    if "score" in long and "result" not in long and "rank" not in long and not options.best_score:
        if layout.kind == "sheet" and len(file.history):
            _check_sheet(table.name, file.history)
        remarks.append("the highest score wins (see --best-score)")
    return replace(file, remarks=remarks + file.remarks)
