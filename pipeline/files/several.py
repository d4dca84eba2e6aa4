"""Matches of several sides in one row: numbered players, a column for each place, or a score sheet."""

import re
from dataclasses import replace

import numpy as np

from ladderline.pipeline.files.grid import Cells, Note, Table, fold, is_missing, quoted
from ladderline.pipeline.files.headers import Layout, key_of
from ladderline.pipeline.files.line_ups import any_separator, one_row_a_player, splitter
from ladderline.pipeline.files.matches import FileMatches, without_asides
from ladderline.pipeline.files.numbers import whole_ids
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.outcomes import is_draw
from ladderline.pipeline.files.players import from_seats
from ladderline.pipeline.history import History
from ladderline.schemas.errors import InputError


def _with(table: Table, field: str, cells: Cells) -> Table:
    return replace(table, headers={field: field, **table.headers}).having(field, cells)


def _with_winners(table: Table, split_by: str | None) -> Table:
    """Gives each player a result, from a cell that names those who won, or their side."""
    split = any_separator() if split_by is None else lambda text: text.split(split_by or None)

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


def _look_like_places(history: History) -> bool:
    scores, firsts = history.participants.score, history.starts[:-1]
    low, high = np.minimum.reduceat(scores, firsts), np.maximum.reduceat(scores, firsts)
    return bool(((low == 1) & (high <= history.sizes)).sum() > 0.9 * len(history))


def from_several(table: Table, layout: Layout, options: ReadOptions, note: Note) -> FileMatches:
    table.refuse_faults()
    table = without_asides(
        table,
        [field for field in layout.positions if field.startswith(("player_", "score_", "result_"))],
        note,
    )
    seats = layout.seats
    for side, seat in seats:
        if layout.kind == "finishers":
            table = _with(table, f"rank_{side}", Cells(np.zeros(len(table), np.int32), [side]))
        elif layout.kind == "sheet":
            field = f"score_{seat}" if f"score_{seat}" in table else f"result_{seat}"
            absent = table[field].map(lambda text: is_missing(text) or fold(text) in ("x", "dnp"), np.int32)
            table = _with(table, f"player_{seat}", Cells(absent, [table.headers[field], ""]))
        elif side == seat and not any(own == side != other for own, other in seats):
            _check_scored(table, seat)
    if layout.kind == "sheet":
        seats = [(seat, seat) for _, seat in seats]
    table = table.skipping(table.blank(f"player_{seat}" for _, seat in seats), "with no players", note)
    table = whole_ids(table, ["match_id", "winner", *(f"player_{seat}" for _, seat in seats)])
    long = one_row_a_player(
        table, seats, splitter([re.escape(options.team_separator)]) if options.team_separator else None
    )
    if "winner" in long:
        long = _with_winners(long, options.team_separator)
    if (
        "score" not in long
        and "result" in long
        and long.headers["side"] == "side"
        and len(dict(seats)) == len(seats)
    ):
        long = replace(long, cells={field: cells for field, cells in long.cells.items() if field != "side"})
    file = from_seats(long, options, note)
    if layout.kind != "sheet":
        return file
    if not options.best_score and "winner" not in table and _look_like_places(file.history):
        raise InputError(
            f"{table.name}: the numbers could be places or points; give --best-score low for places, "
            "or --best-score high"
        )
    remark = f"the headers, such as {quoted(layout.seats[0][0])}, are the players"
    return replace(file, remarks=[remark, *file.remarks])
