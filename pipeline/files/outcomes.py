"""What a cell says of who won: a result, a place, a flag, a scoreline or a name."""

import math
import re
from collections.abc import Mapping

import numpy as np

from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import Cells, Mask, first_alike, fold, is_missing, label_key
from ladderline.pipeline.files.headings import heading, key_of
from ladderline.pipeline.files.line_ups import Split, any_separator
from ladderline.pipeline.files.numbers import number_in

_DRAWS = frozenset(
    {"draw", "drawn", "drew", "d", "tie", "tied", "x", "=", "1⁄2", "1/2", "0.5", "0,5", "무승부"}
)
RESULT_WORDS = {"win": 1.0, "w": 1.0, "victory": 1.0, "loss": 0.0, "lose": 0.0, "l": 0.0, "defeat": 0.0}
_UNRATED = frozenset({"unrated", "casual", "friendly"})
CALLED_OFF = frozenset({"*", "nc", "no contest", "cancelled", "canceled", "postponed", "abandoned"})
_KIND_OF_DRAW = re.compile(
    r"(?:tie|draw)[ _]?\(?(?:both)[ _]?(?:bad|good)\)?|(?:tie|draw) ?\(.*\)|both[ _]?(?:bad|good)"
    r"|(1[/⁄]2|0[.,]5) ?[-–—:] ?\1"
)
AT_HOME = {
    **dict.fromkeys(("h", "home", "vs", "1", "true"), 1),
    **dict.fromkeys(("a", "away", "@", "0", "false"), -1),
    **dict.fromkeys(("n", "neutral", ""), 0),
}
_SET = re.compile(r"\[?(\d{1,3}) ?[-–:] ?(\d{1,3})(?:\]| ?\(\d{1,3}\))?")  # [10-7] is played for a last set
_SCORELINE = re.compile(r"(\d{1,9}(?:\.5)?|1/2) ?[-–—:] ?(\d{1,9}(?:\.5)?|1/2)")
# A number amid words or marks, as in 1st, T2, 第3位 or 4e. Sides that share places may be 5-8.
_PLACE = re.compile(
    r"(?:(?:[#=tp]|第|no\.?|place|platz|rank|tied?)-? ?)?(\d{1,7})(?:\D*|\D{0,3}[-–/]\D?\d+\D*)"
)
_MEDALS = {"🥇": 1, "🥈": 2, "🥉": 3, "first": 1, "second": 2, "third": 3, "fourth": 4}
_UNPLACED = frozenset({"dnf", "dns", "dq", "dsq", "nc", "ret", "retired", "wd", "cut"})
_LAST_PLACE = 1_000_000
_YES = frozenset({"true", "t", "yes", "y", "1", "1.0", "x", "✓", "wahr", "vrai"})
_NO = frozenset({"false", "f", "no", "n", "0", "0.0", "falsch", "faux"})
_OWN_WORDS = {
    **RESULT_WORDS,
    **dict.fromkeys(_YES | {"won", "winner"}, 1.0),
    **dict.fromkeys(_NO | {"lost", "loser", "resigned", "checkmated", "timeout"}, 0.0),
    **dict.fromkeys(
        ("agreed", "repetition", "stalemate", "insufficient", "50move", "timevsinsufficient"), 0.5
    ),
}
_WITH_SCORE = re.compile(r"([wldt])(?:/[wld]|(?: ?\(\w+\))?,? \d+ ?[-–] ?\d+.*)")  # "W/L", "W 21-14 (OT)"


def keyword(text: str) -> str:
    word = fold(text).rstrip(".。")
    if scored := _WITH_SCORE.fullmatch(word):
        return {"w": "win", "l": "loss"}.get(scored[1], "draw")
    return "draw" if _KIND_OF_DRAW.fullmatch(word) else word


def is_draw(text: str) -> bool:
    return keyword(text) in _DRAWS


def is_undecided(text: str) -> bool:
    return is_missing(text) or keyword(text) in CALLED_OFF


def is_own_result(text: str) -> bool:
    return is_draw(text) or keyword(text) in _OWN_WORDS


def flag(text: str) -> bool:
    if keyword(text) not in _YES | _NO and not is_missing(text):
        raise ValueError("is not true or false")
    return keyword(text) in _YES


def rated(text: str) -> bool:
    """A match is rated unless it says otherwise."""
    return is_missing(text) or keyword(text) == "rated" or (keyword(text) not in _UNRATED and flag(text))


def at_home(text: str) -> int:
    """1 at home, −1 away, and 0 on neutral ground."""
    if keyword(text) in AT_HOME:
        return AT_HOME[keyword(text)]
    return int(flag(text))


def result_of(text: str) -> float:
    """1, 0.5 or 0 for whoever the cell belongs to, or NaN."""
    if not is_own_result(text) and not is_undecided(text):
        raise ValueError("is not win, draw or loss")
    return _OWN_WORDS.get(keyword(text), math.nan if is_undecided(text) else 0.5)


def place(text: str) -> float:
    if is_missing(text):
        return math.nan
    if not _UNPLACED.isdisjoint(re.findall(r"[a-z]+", fold(text))):
        return _LAST_PLACE + 1
    found = _PLACE.fullmatch(fold(text))
    place = float(found[1]) if found else _MEDALS.get(keyword(text), number_in(text))
    if not 0 <= place <= _LAST_PLACE:
        raise ValueError("is not a place, such as 1, 2nd or DNF")
    return place


def is_place(text: str) -> bool:
    word = fold(text).removesuffix(".0")
    return word in _UNPLACED or word in _MEDALS or bool(_PLACE.fullmatch(word))


def place_in(text: str) -> float:
    """The place, or NaN if the text is none."""
    return place(text) if is_place(text) and not number_in(text) > _LAST_PLACE else math.nan


def scoreline(text: str) -> tuple[float, float]:
    """The two numbers of `2-1`, or the sets that each won in `6-4 7-5`; or else NaN."""
    found = _SCORELINE.fullmatch(fold(text).replace("⁄", "/"))
    if not found and len(sets := _SET.findall(text)) > 1 and not _SET.sub("", text).strip(" ,;/"):
        return sum(int(a) > int(b) for a, b in sets), sum(int(a) < int(b) for a, b in sets)
    a, b = (0.5 if part == "1/2" else float(part) for part in found.groups()) if found else (math.nan,) * 2
    return a, b


def side_called(text: str, words: Mapping[str, str]) -> str:
    """The side that a cell such as `2`, `Team B` or `home` names, by `words`, or else nothing."""
    if not math.isnan(number := number_in(text)):  # "-1" and "1.2" are not "1" and "12"
        return words.get(f"{number:g}", "")
    meaning = heading(text)
    said = meaning.side if meaning and not meaning.seat and meaning.part in ("player", "won") else ""
    return words.get(key_of(text)) or words.get(said, "")


def named_in(table: Table, field: str, split: Split | None = None) -> Mask:
    """With one row a player: whether the field names or lists this one, or their team."""
    names, cells = [own for own in ("player", "name", "team") if own in table], table[field]
    named = np.zeros(len(table), bool)
    for spelling in (str, label_key):  # exact first, to tell "Ann" from "ann"
        if (rest := ~table.matches.anywhere(named)).any():
            named |= np.any([table.same(field, own, spelling) for own in names], axis=0) & rest
    if (rest := ~table.matches.anywhere(named)).any():
        lists = {text: {*map(label_key, (split or any_separator)(text))} for text in cells.take(rest).used()}
        rest &= cells.among({text for text, listed in lists.items() if listed - {label_key(text)}})
        for own in names:
            pairs = cells.take(rest).joined(
                table[own].take(rest), lambda t, n: "1" * (label_key(n) in lists[t])
            )
            named[rest] |= pairs.map(bool, bool)
    return named


def names_own_side(table: Table, field: str, words: Mapping[str, str]) -> Mask:
    """With one row a player: whether the field names this one's side by one of its `words`."""
    said = table[field].respelled(lambda text: side_called(text, words))
    return table.having(field, said).same(field, "side")


def with_winners(table: Table, words: Mapping[str, str], split: Split | None, *, by_side: bool) -> Table:
    """Turns a `winner` that names players or a side into each player's `result`.

    If `by_side`, one player who is named stands for their side.
    """
    winner, named = table["winner"], named_in(table, "winner", split)
    named = named if named.any() else names_own_side(table, "winner", words)
    decided, drawn = table.matches.anywhere(named), winner.map(is_draw, bool)
    unknown = ~decided & ~drawn & ~winner.map(is_undecided, bool)
    table.refuse(unknown, "is none of the match's players", "winner")
    if by_side:
        sides = first_alike(table.groups, table["side"].numbers())
        named = np.isin(sides, sides[named])
    results = Cells(np.where(decided, named, 2 + drawn).astype(np.int32), ["loss", "win", "", "draw"])
    return table.having("result", results, like="winner").lacking("winner")
