"""Tells a table's layout, and reads its rows accordingly."""

from ladderline.pipeline.files.grid import Note, Sheet, Table, counted
from ladderline.pipeline.files.headers import describe, find_layout, find_player_rows
from ladderline.pipeline.files.matches import FileMatches
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.pairs import from_pairs
from ladderline.pipeline.files.players import from_players
from ladderline.schemas.errors import InputError


def from_rows(sheet: Sheet, options: ReadOptions, note: Note) -> FileMatches:
    try:
        layout = find_layout(sheet, options.columns)
    except InputError:
        if not (other := find_player_rows(sheet, options.columns)):
            raise
        layout = other
    table = Table.read(sheet, layout.positions)
    table = table.without(table.blank(layout.positions))
    if layout.sides == "players":
        file = from_players(table, options, note).oldest_first()
    else:
        file = from_pairs(table, layout.sides, options, note).oldest_first()
    read = "; ".join(filter(None, [describe(sheet, layout.positions), *file.remarks]))
    note(f"{sheet.name}: {counted(len(file.history), 'match', 'matches')}, read as {read}")
    return file
