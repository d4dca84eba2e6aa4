"""The matches of one file, from rows or from events, held to the limits that the rater has."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.dates import EARLIEST, latest_allowed, read_times
from ladderline.pipeline.files.grid import Cells, Lines, Note, Sheet, Table, counted, fold, is_missing, quoted
from ladderline.pipeline.files.headers import describe, find_layout, key_of, show_headers
from ladderline.pipeline.files.json_lines import Envelope, Records
from ladderline.pipeline.files.numbers import decimal_mark, read_numbers, readings, whole_ids
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.outcomes import OUTCOME_FIELDS, flag, named_side, read_scores, side_words
from ladderline.pipeline.history import History
from ladderline.schemas import limits
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Match

_FIRST_SIDE_HAS_ADVANTAGE = ("home", "white")
_NO_ADVANTAGE = ("none", "neither", "neutral", "no", "0")
_ESSENTIAL = ("played_at", "player_a", "player_b")
_SIDE_NOTES = {
    "winner": "the winner is first",
    "home": "the home side has the advantage",
    "white": "white has the advantage",
}


@dataclass(frozen=True)
class FileMatches:
    """A file's matches, oldest first if the file ran the other way. A match may still lack an id."""

    name: str
    unit: str
    lines: Lines
    history: History
    in_rating_order: bool
    labels: dict[str, set[str]]  # the distinct maps, races and formats
    players: set[str]  # as typed in a table, for finding near misses


def _advantage(table: Table, sides: str) -> NDArray[np.int8]:
    neutral = table.parse("neutral", flag, bool)
    if "advantage" not in table:
        return np.where(neutral, 0, sides in _FIRST_SIDE_HAS_ADVANTAGE).astype(np.int8)
    words = {"a": 1.0, "b": 0.0} | side_words(table, sides) | dict.fromkeys(_NO_ADVANTAGE, 0.5)

    def side(text: str) -> float:
        if text.startswith("-") and not is_missing(text):
            return 0.0 if text == "-1" else np.nan
        return 0.5 if is_missing(text) else words.get(key_of(text), np.nan)

    found = table["advantage"].map(side, np.float64)
    if np.isnan(found).any():
        named = named_side(table, "advantage")
        found = np.where(np.isnan(named), found, named)
    table.refuse(
        np.isnan(found), lambda row: f"{table.shown('advantage', row)} is not a, b, empty or a player's name"
    )
    return np.where(neutral, 0, 2 * found - 1).astype(np.int8)


def _best_of(text: str) -> str:
    games = set(readings(text).values())
    return f"bo{games.pop():g}" if len(games) == 1 else text


def _with_labels(table: Table) -> Table:
    if "best_of" in table:
        games = table["best_of"]
        table = table.having("format", Cells(games.codes, list(map(_best_of, games.values))), like="best_of")
    for field in ("race_a", "race_b", "map", "format"):
        if field in table:
            cells = table[field]
            table = table.having(
                field, Cells(cells.codes, ["" if is_missing(t) else t for t in cells.values])
            )
    return table


def _used(table: Table, *fields: str) -> set[str]:
    columns = [table[field] for field in fields]
    return {c.values[code] for c in columns for code in np.flatnonzero(np.bincount(c.codes)).tolist()}


def _runs_newest_first(played_at: NDArray[np.int64]) -> bool:
    """True also with a few rows out of place, but not for a file in no order of time."""
    steps = np.diff(played_at)
    back, forward = int((steps < 0).sum()), int((steps > 0).sum())
    return back > 0 and back >= 2 * forward and bool(played_at[0] > played_at[-1])


def from_rows(sheet: Sheet, options: ReadOptions, note: Note) -> FileMatches:
    layout = find_layout(sheet, options.columns)
    table = Table.read(sheet, layout.positions)
    table = table.without(table.blank(layout.positions))
    table = table.skipping(table.blank(_ESSENTIAL + OUTCOME_FIELDS), "with no date, player or result", note)
    table = table.skipping(table.repeated_headers(_ESSENTIAL), "repeating the header", note)
    for field in ("player_a", "player_b"):
        table.require(field, "a match needs two players; if the row is a total or a note, delete it")
    table = table.skipping(table.parse("void", flag, bool), "marked void", note)
    table = whole_ids(table, ("match_id", "player_a", "player_b", "winner"))
    score_a, score_b = read_scores(table, layout.sides, options.decimal)
    unplayed = np.isnan(score_a)
    table = _with_labels(table.skipping(unplayed, "with no result, as not yet played", note))
    alone = table.same("player_a", "player_b")
    table.refuse(alone, lambda row: f"{quoted(table['player_a'][row])} plays against themself")
    table.require("played_at", "a match needs a date")
    played_at, assumed = read_times(table, options)
    mark = options.decimal or decimal_mark(table, ["importance"])
    texts = ("match_id", "player_a", "player_b", "name_a", "name_b", "race_a", "race_b", "map", "format")
    history = History.of_duels(
        **{field: table.texts(field) for field in texts},
        played_at=played_at,
        score_a=score_a[~unplayed],
        score_b=score_b[~unplayed],
        advantage=_advantage(table, layout.sides),
        importance=np.nan_to_num(read_numbers(table, "importance", mark, 0, limits.IMPORTANCE), nan=1.0),
    )
    backward = _runs_newest_first(played_at)
    remarks = [
        _SIDE_NOTES.get(layout.sides) if layout.sides == "winner" or "advantage" not in table else None,
        assumed,
        "rows run newest first" if backward else None,
    ]
    read = "; ".join(filter(None, [describe(sheet, layout.positions), *remarks]))
    note(f"{sheet.name}: {counted(len(history), 'match', 'matches')}, read as {read}")
    labels = {"map": _used(table, "map"), "format": _used(table, "format")}
    labels["race"] = _used(table, "race_a", "race_b")
    rows = slice(None, None, -1)
    lines, history = (table.lines[rows], history[rows]) if backward else (table.lines, history)
    return FileMatches(
        sheet.name, sheet.unit, lines, history, False, labels, _used(table, "player_a", "player_b")
    )


def holds_events(envelopes: list[Envelope]) -> bool:
    return any(e.sides for e in envelopes) or all(e.type == "standing" for e in envelopes)


def _choose_ladder(records: Records, matches: dict[int, Match], wanted: str | None) -> dict[int, Match]:
    ladders = Counter(match.ladder for match in matches.values())
    if wanted is None and len(ladders) > 1:
        raise InputError(
            f"{records.name}: holds the matches of several ladders ({show_headers(ladders)}); "
            "choose one with --from-ladder"
        )
    if wanted is not None and ladders and wanted not in ladders:
        raise InputError(
            f"{records.name}: no match of the ladder {quoted(wanted)}; it has {show_headers(ladders)}"
        )
    return {at: match for at, match in matches.items() if wanted in (None, match.ladder)}


def from_events(records: Records, envelopes: list[Envelope], options: ReadOptions, note: Note) -> FileMatches:
    skipped: Counter[str] = Counter()
    matches: dict[int, Match] = {}
    for at, envelope in enumerate(envelopes):
        if isinstance(envelope.type, str) and fold(envelope.type) not in ("match", "") and not envelope.sides:
            skipped[f"of type {quoted(envelope.type)}"] += 1
        elif envelope.void is True:
            skipped["void"] += 1
        elif envelope.void not in (None, False):
            records.fail(at, "void is not true or false")
        else:
            try:
                event = decode_event(records.raw[at])
            except InputError as error:
                records.fail(at, error)
            if not isinstance(event, Match):
                records.fail(at, "has sides, but its type is not match")
            matches[at] = event
    chosen = _choose_ladder(records, matches, options.from_ladder)
    skipped["of other ladders"] = len(matches) - len(chosen)
    history, kept = History.of(list(chosen.values())), list(chosen)
    for rows, cause in (
        (history.played_at > latest_allowed(), "played_at is more than a day in the future"),
        (history.played_at < EARLIEST, f"played_at is before the year {limits.EARLIEST_YEAR}"),
    ):
        if rows.any():
            records.fail(kept[int(rows.argmax())], cause)
    left_out = ", ".join(f"{amount:,} {kind}" for kind, amount in skipped.most_common(20) if amount)
    read = f"{records.name}: {counted(len(history), 'match event')}, in the file's order"
    note(f"{read}; skipped {left_out}" if left_out else read)
    labels = {
        "map": set(history.map),
        "format": set(history.format),
        "race": {*history.race_a, *history.race_b},
    }
    lines = np.array(records.lines, np.int64)[kept]
    return FileMatches(records.name, records.unit, lines, history, True, labels, set())
