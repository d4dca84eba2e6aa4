"""Matches between two sides, from a table with one row a match."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.grid import Note, Table, is_missing, quoted
from ladderline.pipeline.files.headers import key_of
from ladderline.pipeline.files.matches import FileMatches, read_dates, read_importance, with_labels
from ladderline.pipeline.files.numbers import whole_ids
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.outcomes import OUTCOME_FIELDS, flag, named_side, read_scores, side_words
from ladderline.pipeline.history import History

_FIRST_SIDE_HAS_ADVANTAGE = ("home", "white")
_NO_ADVANTAGE = ("none", "neither", "neutral", "no", "0")
_ESSENTIAL = ("played_at", "player_a", "player_b")
_SIDE_NOTES = {
    "winner": "the winner is first",
    "home": "the home side has the advantage",
    "white": "white has the advantage",
}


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


def from_pairs(table: Table, sides: str, options: ReadOptions, note: Note) -> FileMatches:
    table = table.skipping(table.blank(_ESSENTIAL + OUTCOME_FIELDS), "with no date, player or result", note)
    table = table.skipping(table.repeated_headers(_ESSENTIAL), "repeating the header", note)
    for field in ("player_a", "player_b"):
        table.require(field, "a match needs two players; if the row is a total or a note, delete it")
    table = table.skipping(table.parse("void", flag, bool), "marked void", note)
    table = whole_ids(table, ("match_id", "player_a", "player_b", "winner"))
    score_a, score_b = read_scores(table, sides, options.decimal)
    unplayed = np.isnan(score_a)
    table = with_labels(
        table.skipping(unplayed, "with no result, as not yet played", note), ["race_a", "race_b"]
    )
    alone = table.same("player_a", "player_b")
    table.refuse(alone, lambda row: f"{quoted(table['player_a'][row])} plays against themself")
    played_at, assumed = read_dates(table, options)
    texts = ("match_id", "player_a", "player_b", "name_a", "name_b", "race_a", "race_b", "map", "format")
    history = History.of_duels(
        **{field: table.texts(field) for field in texts},
        played_at=played_at,
        score_a=score_a[~unplayed],
        score_b=score_b[~unplayed],
        advantage=_advantage(table, sides),
        importance=read_importance(table, options),
    )
    remarks = [_SIDE_NOTES.get(sides, "") if sides == "winner" or "advantage" not in table else "", assumed]
    players = table["player_a"].used() | table["player_b"].used()
    return FileMatches(table.name, table.unit, table.lines, history, players, remarks, "played_at" in table)
