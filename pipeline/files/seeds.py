"""Ratings to start a ladder from: a table of players, `standings` as CSV or JSON, or an export."""

import math
from collections.abc import Iterable

import numpy as np

from ladderline.pipeline.files import headers
from ladderline.pipeline.files.formats import open_file
from ladderline.pipeline.files.grid import Note, Sheet, Table, counted
from ladderline.pipeline.files.json_lines import Envelope, Records
from ladderline.pipeline.files.numbers import decimal_mark, read_numbers, whole_ids
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.source import Path
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import SeededPlayer

_NAMES = ("name", "displayname", "playername", "username", "nickname", "handle", "tag")
# Where a file has several names for one thing, the earlier is read. In standings, skill is the estimate.
_KEYS = {
    "player": ("playerid", "id", "userid", "player", "user", "team", *_NAMES),
    "rating": ("rating", "skill", "elo", "elorating", "mmr", "glicko", "glicko2", "score", "points"),
    "deviation": ("deviation", "rd", "ratingdeviation"),
    "name": (*_NAMES, "player"),
    "floor": ("floor",),
}
_DEVIATIONS = (1, 1_000)  # what a seed command accepts
_OWN_STANDINGS = {"player", "skill", "deviation", "tier"}


def _standings(records: Records, note: Note) -> Records:
    envelopes = list(records.decoded(Envelope))
    kept = [at for at, envelope in enumerate(envelopes) if envelope.type == "standing"]
    if not kept:
        if any(envelope.sides for envelope in envelopes):
            raise InputError(f'{records.name}: holds matches, and no line of type "standing" to seed from')
        return records
    if len(kept) < len(envelopes):
        note(f'{records.name}: skipped {counted(len(envelopes) - len(kept), "line")} not of type "standing"')
    return records.only(kept)


def _positions(sheet: Sheet, options: ReadOptions) -> dict[str, int]:
    found = headers.mapped_positions(sheet, options.columns)
    for field, keys in _KEYS.items():
        if field not in options.columns:
            at = headers.Columns(sheet, set(found.values())).first(keys, field)
            found |= {} if at is None else {field: at}
        if field not in found and (field in ("player", "rating") or options.columns.get(field)):
            raise headers.no_column(sheet, field, f"name it with --column {field}=HEADER")
    return found


def _check_players(table: Table, players: list[str]) -> None:
    table.require("player", "a rating needs a player")
    first: dict[str, int] = {}
    for row, player in enumerate(players):
        if first.setdefault(player, row) != row:
            table.fail(
                row, f"{table.shown('player', row)} is also at {table.unit} {table.lines[first[player]]}"
            )


def read_seeds(
    path: Path, options: ReadOptions | None = None, note: Note | None = None
) -> list[SeededPlayer]:
    """Each player once, in the file's order. `note` is told how the file was read and what was left out."""
    options, note = options or ReadOptions(), note or (lambda _: None)
    headers.check_fields(options.columns, _KEYS)
    known = {key for keys in _KEYS.values() for key in keys} | set(
        map(headers.key_of, options.columns.values())
    )

    def score(row: Iterable[str]) -> int:
        return len(known & set(map(headers.key_of, row)) - {""})

    opened = open_file(path, options, score, note)
    if isinstance(opened, Records) and not opened.raw:
        return []
    sheet = _standings(opened, note).sheet() if isinstance(opened, Records) else opened
    positions = _positions(sheet, options)
    own = set(sheet.header) >= _OWN_STANDINGS  # its ids came from a ladder, and must stay as they are
    table = Table.read(sheet, positions, exact=own)
    table = table.without(table.blank(positions))
    table = table.skipping(table.repeated_headers(("player", "rating")), "repeating the header", note)
    mark = options.decimal or ("point" if own else decimal_mark(table, ("rating", "deviation", "floor")))
    table = table.skipping(np.isnan(_points(table, "rating", mark)), "with no rating", note)
    table = table if own else whole_ids(table, ["player"])
    players = table.texts("player")
    _check_players(table, players)
    floors = _points(table, "floor", mark)
    table.refuse(floors % 1 > 0, lambda row: f"{table.shown('floor', row)} is not a whole number")
    if own:  # a ladder may be surer, or less sure, than a seed can say
        deviations = np.clip(read_numbers(table, "deviation", mark, 0, math.inf), *_DEVIATIONS)
    else:
        deviations = read_numbers(table, "deviation", mark, *_DEVIATIONS)
    note(f"{sheet.name}: {counted(len(table), 'player')}, read as {headers.describe(sheet, positions)}")
    numbers = (column.tolist() for column in (_points(table, "rating", mark), deviations, floors))
    return [
        SeededPlayer(
            player,
            rating,
            None if math.isnan(deviation) else deviation,
            name if name not in ("", player) else None,
            None if math.isnan(floor) else int(floor),
        )
        for player, name, rating, deviation, floor in zip(players, table.texts("name"), *numbers, strict=True)
    ]


def _points(table: Table, field: str, mark: str | None) -> np.typing.NDArray[np.float64]:
    return read_numbers(table, field, mark, -limits.RATING, limits.RATING)
