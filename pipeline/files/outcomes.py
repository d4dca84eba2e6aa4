"""Who won each row: from a result, a named winner, two scores, or the winner being listed first."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.grid import Mask, Table, fold, is_missing
from ladderline.pipeline.files.headers import NOUNS, Sides, key_of
from ladderline.pipeline.files.numbers import read_scores, readings
from ladderline.pipeline.files.options import ReadOptions

Floats = NDArray[np.float64]

OUTCOME_FIELDS = ("result", "winner", "score_a", "score_b", "won_a", "won_b")
_DRAWS = frozenset(
    {"draw", "drawn", "drew", "d", "tie", "tied", "x", "=", "1⁄2", "1/2", "0.5", "0,5", "무승부"}
)
_RESULT_WORDS = {"win": 1.0, "w": 1.0, "victory": 1.0, "loss": 0.0, "lose": 0.0, "l": 0.0, "defeat": 0.0}
_UNRATED = frozenset({"unrated", "casual", "friendly"})
_CALLED_OFF = frozenset({"*", "nc", "no contest", "cancelled", "canceled", "postponed", "abandoned"})
_KIND_OF_DRAW = re.compile(
    r"(?:tie|draw)[ _]?\(?(?:both)[ _]?(?:bad|good)\)?|(?:tie|draw) ?\(.*\)|both[ _]?(?:bad|good)"
)
AT_HOME = {
    **dict.fromkeys(("h", "home", "vs", "1", "true"), 1),
    **dict.fromkeys(("a", "away", "@", "0", "false"), -1),
    **dict.fromkeys(("n", "neutral", ""), 0),
}
_SET = re.compile(r"(\d{1,3}) ?[-–:] ?(\d{1,3})(?: ?\(\d{1,3}\))?")
_SCORELINE = re.compile(r"(\d{1,9}(?:\.5)?|1/2) ?[-–—:] ?(\d{1,9}(?:\.5)?|1/2)")
_PLACE = re.compile(r"[#=tp]?-? ?(\d{1,7})(?:st|nd|rd|th|[.=t])?")
_UNPLACED = frozenset({"dnf", "dns", "dq", "dsq", "nc", "ret", "retired", "wd", "cut"})
_LAST_PLACE = 1_000_000
_YES = frozenset({"true", "t", "yes", "y", "1", "1.0", "x", "✓", "wahr", "vrai"})
_NO = frozenset({"false", "f", "no", "n", "0", "0.0", "falsch", "faux"})
_OWN_WORDS = {
    **_RESULT_WORDS,
    **dict.fromkeys(_YES | {"won", "winner"}, 1.0),
    **dict.fromkeys(_NO | {"lost", "loser", "resigned", "checkmated", "timeout"}, 0.0),
    **dict.fromkeys(
        ("agreed", "repetition", "stalemate", "insufficient", "50move", "timevsinsufficient"), 0.5
    ),
}
_WITH_SCORE = re.compile(r"([wldt])(?:/[wld]|(?: ?\(\w+\))?,? \d+ ?[-–] ?\d+.*)")  # "W/L", "W 21-14 (OT)"


def flag(text: str) -> bool:
    if fold(text) not in _YES and fold(text) not in _NO and not is_missing(text):
        raise ValueError("is not true or false")
    return fold(text) in _YES


def rated(text: str) -> bool:
    """A match is rated unless it says otherwise."""
    return is_missing(text) or fold(text) == "rated" or (fold(text) not in _UNRATED and flag(text))


def result_of(text: str) -> float:
    word = _keyword(text)
    if _undecided(text) or word in _DRAWS - _YES:
        return math.nan if _undecided(text) else 0.5
    if word not in _OWN_WORDS:
        raise ValueError("is not win, draw or loss; if it is a place, give --column rank=HEADER")
    return _OWN_WORDS[word]


def place(text: str) -> float:
    if is_missing(text):
        return math.nan
    if fold(text) in _UNPLACED:
        return _LAST_PLACE + 1
    found = _PLACE.fullmatch(fold(text))
    place = float(found[1]) if found else min(readings(text).values(), default=-1)
    if not 0 <= place <= _LAST_PLACE:
        raise ValueError("is not a place, such as 1, 2nd or DNF")
    return place


def is_place(text: str) -> bool:
    return fold(text) in _UNPLACED or bool(_PLACE.fullmatch(fold(text).removesuffix(".0")))


def is_own_result(text: str) -> bool:
    return _keyword(text) in _DRAWS or _keyword(text) in _OWN_WORDS


def own_result(table: Table) -> Floats:
    """1, 0.5 or 0 for the player of each row, by `result`, or by a `winner` that is a flag or a name."""
    if "result" in table or "winner" not in table:
        return table.parse("result", result_of, np.float64)
    named = [table.same("winner", field, fold) for field in ("player", "name", "side")]
    ones, noughts = (table.groups[table["winner"].map(text.__eq__, bool)] for text in "10")
    if not np.any(named) or np.isin(ones, noughts).any():
        return table.parse("winner", result_of, np.float64)
    won, decided = (
        np.any(named, axis=0),
        ~table["winner"].map(lambda text: _undecided(text) or is_draw(text), bool),
    )
    table.refuse(
        decided & ~np.isin(table.groups, table.groups[won]),
        lambda row: f"{table.shown('winner', row)} is not in the match",
    )
    return np.where(decided, won, np.where(table["winner"].map(is_draw, bool), 0.5, np.nan))


def side_words(table: Table, sides: Sides) -> dict[str, float]:
    """The keys that name a side, such as "a", "player2" or "home": 1 for side a and 0 for side b."""
    words: dict[str, float] = {}
    for side, value in ((0, 1.0), (1, 0.0)):
        words |= {noun + marker: value for noun in NOUNS for marker in sides.markers[side]}
        words |= {marker + noun: value for noun in ("team", "corner") for marker in sides.markers[side]}
        words[key_of(table.headers[f"player_{'ab'[side]}"])] = value
    words.pop("", None)
    return words | ({"h": 1.0, "a": 0.0} if sides.kind == "home" else {})


def named_side(table: Table, field: str) -> Floats:
    """1 where the field holds side a's id or name, 0 where it holds side b's, and otherwise NaN."""
    side = np.full(len(table), np.nan)
    spellings: list[Callable[[str], str]] = [fold, str]  # exact last, to tell "Ann" from "ann"
    for spelling, kind in product(spellings, ("name", "player")):
        a, b = (table.same(field, f"{kind}_{which}", spelling) for which in "ab")
        side = np.where(a != b, a, side)
    return side


def _keyword(text: str) -> str:
    word = fold(text).removesuffix(".")
    if scored := _WITH_SCORE.fullmatch(word):
        return {"w": "win", "l": "loss"}.get(scored[1], "draw")
    return "draw" if _KIND_OF_DRAW.fullmatch(word) else word


def is_draw(text: str) -> bool:
    return _keyword(text) in _DRAWS


def _undecided(text: str) -> bool:
    return is_missing(text) or fold(text) in _CALLED_OFF


def scoreline(text: str) -> tuple[float, float]:
    found = _SCORELINE.fullmatch(fold(text).replace("⁄", "/"))
    if not found and len(sets := _SET.findall(text)) > 1 and not _SET.sub("", text).strip(" ,;/"):
        return sum(int(a) > int(b) for a, b in sets), sum(int(a) < int(b) for a, b in sets)
    a, b = (0.5 if part == "1/2" else float(part) for part in found.groups()) if found else (math.nan,) * 2
    return a, b


def _word_for_side(text: str, words: dict[str, float]) -> float:
    if _keyword(text) in _DRAWS:
        return 0.5
    if found := readings(text):  # "-1" and "1.2" are not "1" and "12"
        return words.get(f"{min(found.values()):g}", math.nan)
    return words.get(key_of(_keyword(text)), math.nan)


def _result(table: Table, sides: Sides) -> tuple[Floats, Mask]:
    """Side a's outcome by the `result` column, and the rows where it cannot be understood."""
    words = {word: value for word, value in side_words(table, sides).items() if not word.isdigit()}
    words |= _RESULT_WORDS | ({"won": 1.0, "lost": 0.0} if sides.kind == "opponent" else {})

    def as_number(text: str) -> float:
        return next((value for value in readings(text).values() if value in (0, 0.5, 1)), math.nan)

    def as_word(text: str) -> float:
        a, b = scoreline(text)
        return _word_for_side(text, words) if math.isnan(a) else (1 + (a > b) - (a < b)) / 2

    cells = table["result"]
    missing = (
        cells.map(_undecided, bool) & np.isnan(named_side(table, "result"))
        if "nc" in map(fold, cells.values)
        else cells.map(_undecided, bool)
    )
    numeric = cells.map(as_number, np.float64)
    if (missing | ~np.isnan(numeric)).all():
        return numeric, np.zeros(len(table), bool)
    named, worded = named_side(table, "result"), _or(numeric, cells.map(as_word, np.float64))
    # Where players are called "W" or "2", the reading that fits the whole column wins.
    all_named = (missing | (worded == 0.5) | ~np.isnan(named)).all()
    outcome = _or(named, worded) if all_named else _or(_unless_a_player(table, "result", worded), named)
    return outcome, np.isnan(outcome) & ~missing


def _unless_a_player(table: Table, field: str, worded: Floats) -> Floats:
    """With a player called "p1", that text in another pair's row is a slip, and does not mean side a."""
    players = {fold(text) for side in "ab" for text in table[f"player_{side}"].values}
    slips = {text for text in table[field].values if fold(text) in players and not readings(text)}
    slips -= {text for text in slips if _keyword(text) in _RESULT_WORDS or _keyword(text) in _DRAWS}
    return np.where(table[field].map(slips.__contains__, bool), np.nan, worded)


def _winner(table: Table, sides: Sides) -> Floats:
    cells, words = table["winner"], side_words(table, sides)
    missing, named = cells.map(_undecided, bool), named_side(table, "winner")
    if "0" not in words and any(_word_for_side(text, {"2": 0.0}) == 0 for text in cells.values):
        words["0"] = 0.5  # beside 1 and 2; beside 1 alone, 0 could as well be the first player
    worded = cells.map(lambda text: _word_for_side(text, words), np.float64)
    by_name = _or(named, np.where(worded == 0.5, worded, np.nan))
    by_side = _unless_a_player(table, "winner", worded)
    unnamed, unsided = np.isnan(by_name) & ~missing, np.isnan(by_side) & ~missing
    outcome, unknown = (by_name, unnamed) if unnamed.sum() <= unsided.sum() else (by_side, unsided)

    def cause(row: int) -> str:
        hint = f'; if 1 means that the first player won, give --column "result={table.headers["winner"]}"'
        players = f"{table.shown('player_a', row)} nor {table.shown('player_b', row)}"
        return f'{table.shown("winner", row)} is neither {players} nor "draw"{hint * (cells[row] == "0")}'

    table.refuse(unknown, cause)
    return outcome


def _or(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first), second, first)


def _declared(table: Table, sides: Sides) -> Floats:
    """Side a's outcome by every column but the scores."""
    outcome = np.full(len(table), np.nan)
    if sides.kind == "winner":
        outcome = np.where(table["result"].map(lambda text: _keyword(text) in _DRAWS, bool), 0.5, 1.0)
    elif "winner" in table:
        outcome = _winner(table, sides)
        if "result" in table:
            # Beside a winner, a result may be anything: "resignation", or "2-1" with the winner first.
            stated = _result(table, sides)[0]
            stated[table["result"].map(lambda text: scoreline(text)[0] >= 0, bool) & ~np.isnan(outcome)] = (
                np.nan
            )
            table.refuse(
                np.abs(outcome - stated) > 0,
                lambda row: (
                    f"{table.shown('winner', row)} and {table.shown('result', row)} disagree; "
                    "leave one out with --column winner= or --column result="
                ),
            )
            outcome = _or(outcome, stated)
    elif "result" in table:
        outcome, unknown = _result(table, sides)
        hint = f'; if it numbers the winning side, give --column "winner={table.headers["result"]}"'
        table.refuse(
            unknown,
            lambda row: (
                f"{table.shown('result', row)} is not 1, 0 or 0.5, nor either player's name"
                + hint * (table["result"][row] == "2")
            ),
        )
    elif "won_a" in table or "won_b" in table:
        a, b = (table.parse(field, result_of, np.float64) for field in ("won_a", "won_b"))
        table.refuse(a + b > 1, lambda _: "both sides are marked as having won")
        outcome = (1 + _or(a, 1 - b) - _or(b, 1 - a)) / 2
    return np.where(table.parse("draw", flag, bool), 0.5, outcome) if "draw" in table else outcome


def _scores(table: Table, sides: Sides, decimal: str | None) -> tuple[Floats, Floats]:
    if "score_a" not in table:
        lines = table["result"] if sides.kind != "winner" and "winner" not in table else table["score_a"]
        return lines.map(lambda text: scoreline(text)[0], float), lines.map(lambda t: scoreline(t)[1], float)
    a, b = read_scores(table, ("score_a", "score_b"), decimal)
    return a, b


def read_outcomes(table: Table, sides: Sides, options: ReadOptions) -> tuple[Floats, Floats, Floats]:
    """Side a's outcome, or NaN for a match not yet played, and the scores, or NaN where there are none."""
    a, b = _scores(table, sides, options.decimal)
    if "result" in table and "score_a" in table:
        margin = table["result"].map(lambda text: min(readings(text).values(), default=math.nan), np.float64)
        if (np.abs(margin) > 2).any() and np.array_equal(margin, a - b, equal_nan=True):
            table = replace(table, cells={f: cells for f, cells in table.cells.items() if f != "result"})
    declared = _declared(table, sides)
    scored = (np.sign(b - a if options.best_score == "low" else a - b) + 1) / 2

    def both(row: int) -> str:
        return " and ".join(table.shown(f, row) for f in ("score_a", "score_b", "result") if f in table)

    table.refuse(
        (np.isnan(a) != np.isnan(b)) & np.isnan(declared), lambda row: f"{both(row)}: one is missing"
    )
    if sides.kind == "winner":  # a draw has to be listed one way round or the other
        declared = np.where(scored == 0.5, 0.5, declared)
    # Level scores beside a winner are a shoot-out or a forfeit.
    table.refuse(
        (np.abs(declared - scored) > 0) & (scored != 0.5),
        lambda row: (
            f"{both(row)} do not agree with who won; if those are not the scores of the match, "
            "leave them out with --column score_a="
        ),
    )
    outcome = _or(declared, scored)
    kept = (outcome == scored) & (options.best_score != "low")
    return outcome, np.where(kept, a, np.nan), np.where(kept, b, np.nan)
