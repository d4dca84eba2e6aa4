"""The matches in a table of any layout."""

import re
from contextlib import suppress
from dataclasses import replace

from ladderline.pipeline.files.grid import Note, Sheet, Table, counted, fold, sifted
from ladderline.pipeline.files.headers import Layout, describe, key_of, show_headers
from ladderline.pipeline.files.layouts import duel_layout, find_layout, with_merged_headers
from ladderline.pipeline.files.matches import FileMatches
from ladderline.pipeline.files.numbers import readings
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.pairs import from_pairs
from ladderline.pipeline.files.players import from_players
from ladderline.pipeline.files.seats import MATES, heading
from ladderline.pipeline.files.several import from_several
from ladderline.pipeline.files.team_layouts import LINE_UP_FIX
from ladderline.pipeline.history import History
from ladderline.schemas.errors import InputError

_SEATED = frozenset({"player_a", "loser", "side_a"})
_BYSTANDERS = re.compile(
    "ref|umpire|judge|arbiter|by$|report|scorer|witness|host|country|city|venue|location|next|prev"
)


def _read(sheet: Sheet, layout: Layout, options: ReadOptions, note: Note) -> FileMatches:
    def read(table: Table, note: Note) -> FileMatches:
        if layout.kind == "players":
            return from_players(table, options, note)
        return (from_pairs if layout.kind == "pairs" else from_several)(table, layout, options, note)

    return sifted(Table.read(sheet, layout.positions), read, options.skip_bad_rows, note).oldest_first()


def _check_unused(sheet: Sheet, layout: Layout, file: FileMatches, options: ReadOptions, note: Note) -> None:
    """Looks for more players in the columns that were not read, by their headers and by their first cells."""
    seated = [sheet.top(at) for field, at in layout.positions.items() if field.startswith(("player", "name"))]
    mates, alike = [], []
    for at, title in enumerate(sheet.header):
        if (
            at in layout.positions.values()
            or _BYSTANDERS.search(key_of(title))
            or not (cells := sheet.sample(at))
        ):
            continue
        if (meaning := heading(title)) and meaning.part == "player" and MATES & set(meaning.seat):
            mates.append(title)
        elif 2 * sum(text in file.players and not readings(text) for text in cells) > len(cells):
            rows = zip(sheet.top(at), *seated, strict=False)
            others = sum(fold(text) not in ("", *map(fold, playing)) for text, *playing in rows)
            alike += [title.strip() or f"column {at + 1}"] * (2 * others > len(cells))
    if not mates + alike:
        return
    seen = f"{sheet.name}: {show_headers(mates + alike)} may hold more players; if so, {LINE_UP_FIX}"
    if (mates or len(alike) > 1) and not options.columns.keys() & _SEATED:
        raise InputError(
            f"{seen}; if not, name the two with --column player_a=HEADER --column player_b=HEADER"
        )
    note(seen)


def _as_duels(sheet: Sheet, options: ReadOptions) -> History | None:
    if isinstance(layout := duel_layout(sheet, options.columns), Layout):
        with suppress(InputError):
            return _read(
                sheet, layout, replace(options, team_separator="", keep_byes=True), lambda _: None
            ).history
    return None


def from_rows(sheet: Sheet, options: ReadOptions, note: Note) -> FileMatches:
    written, sheet = sheet, sheet if options.columns.keys() & _SEATED else with_merged_headers(sheet)
    layout = find_layout(sheet, options.columns)
    file = _read(sheet, layout, options, note)
    read = "; ".join(filter(None, [describe(sheet, layout.positions), layout.assumed, *file.remarks]))
    note(f"{sheet.name}: {counted(len(file.history), 'match', 'matches')}, read as {read}")
    if layout.kind == "pairs":
        _check_unused(sheet, layout, file, options, note)
    if layout.kind != "players" and (file.byes or (file.history.sizes > 2).any()):
        return replace(file, as_duels=lambda: _as_duels(written, options))
    return file
