"""Matches between two sides, from a table with one row a match."""

import functools
import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.grid import Cells, Note, Table, as_text, fold, is_missing, quoted
from ladderline.pipeline.files.headers import Layout, Sides, key_of
from ladderline.pipeline.files.line_ups import (
    Split,
    any_separator,
    find_split,
    first_seated,
    one_row_a_player,
)
from ladderline.pipeline.files.matches import (
    WITH_A_BYE,
    FileMatches,
    find_byes,
    read_dates,
    read_importance,
    with_labels,
    without_asides,
)
from ladderline.pipeline.files.mirrors import Listing
from ladderline.pipeline.files.numbers import whole_ids
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.outcomes import (
    AT_HOME,
    OUTCOME_FIELDS,
    Floats,
    flag,
    is_draw,
    named_side,
    rated,
    read_outcomes,
    side_words,
)
from ladderline.pipeline.files.players import from_seats
from ladderline.pipeline.files.team_layouts import LINE_UP_FIX
from ladderline.pipeline.history import History

_FIRST_SIDE_HAS_ADVANTAGE = ("home", "white")
_NEVER_TEAMS = re.compile("model|^white$", re.IGNORECASE)  # "maker/model" and "Surname, Name"
_NO_ADVANTAGE = ("none", "neither", "neutral", "no", "0")
_SIDE_NOTES = {
    "winner": "the winner is first",
    "home": "the home side has the advantage",
    "white": "white has the advantage",
}


def _at_home(text: str) -> int:
    if fold(text) not in AT_HOME:
        raise ValueError("is not home, away or neutral")
    return AT_HOME[fold(text)]


def _advantage(table: Table, sides: Sides) -> NDArray[np.int8]:
    neutral = table.parse("neutral", flag, bool)
    if "at_home" in table:
        return np.where(neutral, 0, table.parse("at_home", _at_home, np.int8)).astype(np.int8)
    if "advantage" not in table:
        return np.where(neutral, 0, sides.kind in _FIRST_SIDE_HAS_ADVANTAGE).astype(np.int8)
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


def _spelled(numbers: Floats) -> Cells:
    values, codes = np.unique(numbers, return_inverse=True)
    return Cells(codes.astype(np.int32), list(map(as_text, values.tolist())))


def _by_side(table: Table, layout: Layout, split: Split | None) -> Table:
    """With one cell for each side, and the same in a `winner` that lists a side's players in any order."""
    heads = table
    for side in "ab":
        heads = heads.having(f"player_{side}", first_seated(table, layout.seats, side))
    if layout.assumed and (alone := heads.blank(["player_b"]) & ~table.blank(["player_a2"])).any():
        table.fail(
            int(alone.argmax()),
            f"only the first players are given, so it is unclear who is on which side; {LINE_UP_FIX}",
        )
    if "winner" not in table:
        return heads
    apart = split or any_separator
    long = one_row_a_player(table, layout.seats, split)
    long = long.having("first", long["winner"].respelled(lambda text: [*apart(text), ""][0]), like="winner")
    won = np.any([long.same(f, part, fold) for f in ("winner", "first") for part in ("player", "name")], 0)
    choice = np.select([table.same("winner", f"label_{side}", fold) for side in "ab"], [0, 1], 2)
    choice[long.groups[won]] = long["side"].map("b".__eq__, np.int64)[won]
    decided = table["winner"].map(lambda text: not is_missing(text) and not is_draw(text), bool)
    numbers_sides = table["winner"].used() <= {"", "0", "1", "2"}
    if numbers_sides or 2 * (choice < 2).sum() <= decided.sum():
        return heads
    stacked = Cells.stacked([heads["player_a"], heads["player_b"], table["winner"]])
    return heads.having("winner", stacked.take(choice * len(table) + np.arange(len(table))))


def _duels(
    table: Table, outcome: Floats, a: Floats, b: Floats, sides: Sides, options: ReadOptions, note: Note
) -> FileMatches:
    seated = Cells.stacked([table["player_a"], table["player_b"]])
    played = np.append((outcome == 1) | (a >= 1), (outcome == 0) | (b >= 1))
    played &= ~np.tile(alone := table.same("player_a", "player_b"), 2)
    byes = np.logical_or(*np.split(find_byes(table, seated, played, options, note), 2))
    table = with_labels(table.skipping(byes, WITH_A_BYE, note), ["race_a", "race_b"])
    outcome, a, b, alone = outcome[~byes], a[~byes], b[~byes], alone[~byes]
    table.refuse(alone, lambda row: f"{quoted(table['player_a'][row])} plays against themself")
    played_at, assumed = read_dates(table, options)
    texts = ("match_id", "player_a", "player_b", "name_a", "name_b", "race_a", "race_b", "map", "format")
    history = History.of_duels(
        **{field: table.texts(field) for field in texts},
        played_at=played_at,
        score_a=np.where(np.isnan(a), outcome, a),
        score_b=np.where(np.isnan(a), 1 - outcome, b),
        advantage=_advantage(table, sides),
        importance=read_importance(table, options),
        rated=table.parse("rated", rated, bool),
    )
    players = table["player_a"].used() | table["player_b"].used()
    return FileMatches(
        table.name,
        table.unit,
        table.lines,
        history,
        players,
        [assumed],
        "played_at" in table,
        byes=bool(byes.any()),
    )


def _one_against_many(long: Table) -> bool:
    """Whether every match has one winner, as a free-for-all has."""
    return bool(np.bincount(long.groups, long["side"].map("a".__eq__, bool)).max(initial=0) == 1)


def _listing(table: Table, sides: Sides) -> Listing | None:
    """Beside an opponent, a bare `id` is taken for the row's own."""
    if sides.kind == "opponent":
        return Listing("opponent", key_of(table.headers.get("match_id", "id")) != "id")
    kind = "own" if table.headers["player_a"] == "player_a" else "plain"
    return Listing(kind, "match_id" in table) if sides.kind == "plain" else None


def from_pairs(table: Table, layout: Layout, options: ReadOptions, note: Note) -> FileMatches:
    sides, players = layout.sides, [f"player_{seat}" for _, seat in layout.seats]
    remarks: list[str] = []
    table.refuse_faults()
    if sets := [table[field] for field in table.cells if field.startswith("set_")]:
        joined = functools.reduce(
            lambda one, other: one.joined(other, lambda *both: " ".join(both).strip()), sets
        )
        table = table.having("result", joined, like="set_1")
    table = table.skipping(
        table.blank(["played_at", *players, *OUTCOME_FIELDS]), "with no date, player or result", note
    )
    table = without_asides(table, players, note)
    table = whole_ids(table, ("match_id", *players, "winner"))
    split = None
    if options.team_separator or (
        not {"player_a2", "player_b2"} <= set(players) and not _NEVER_TEAMS.search(table.headers["player_a"])
    ):
        split = find_split(table, options.team_separator, remarks)
    are_teams = bool(split or len(players) > 2)
    heads = _by_side(table, layout, split) if are_teams else table
    for field in ("player_a", "player_b"):
        heads.require(field, "a match needs two players; if the row is a total or a note, delete it")
    void = table.parse("void", flag, bool)
    table, heads = table.skipping(void, "marked void", note), heads.without(void)
    outcome, a, b = read_outcomes(heads, sides, options)
    played = ~np.isnan(outcome)
    table, heads = table.skipping(~played, "with no result, as not yet played", note), heads.without(~played)
    outcome, a, b = outcome[played], a[played], b[played]
    if are_teams:
        advantage = _advantage(heads, sides)
        own = {
            "rank": (3 - 2 * outcome, 1 + 2 * outcome),
            "score": (a, b),
            "advantage": (advantage > 0, advantage < 0),
        }
        cells = {
            f"{f}_{side}": _spelled(np.asarray(both[at], np.float64))
            for f, both in own.items()
            for at, side in enumerate("ab")
        }
        kept = {field: column for field, column in table.cells.items() if field != "winner"}
        long = one_row_a_player(replace(table, cells=kept | cells), layout.seats, split)
        if key_of(table.headers["player_a"]) == "winner" and _one_against_many(long):
            long = long.having("side", long["player"])
            remarks.append("the losers are each a side")
        file = from_seats(long, replace(options, best_score="high"), note)
    else:
        file = _duels(table, outcome, a, b, sides, options, note)
    remarks += [_SIDE_NOTES.get(sides.kind, "") if sides.kind == "winner" or "advantage" not in table else ""]
    return replace(file, remarks=remarks + file.remarks, listing=_listing(table, sides))
