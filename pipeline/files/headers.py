"""What a history's headers mean. `Player 1`, `home_team` and `winner_id` name a side and a part of it."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from ladderline.pipeline.files.grid import Sheet, fold, quoted
from ladderline.pipeline.files.seats import heading
from ladderline.schemas.errors import InputError

# The ways of telling the two sides apart, in order of preference, and the words that each uses.
SIDES = {
    "plain": (("a", "1", "one"), ("b", "2", "two")),
    "home": (("home",), ("away", "visitor")),
    "white": (("white",), ("black",)),
    "blue": (("blue",), ("red",)),
    "left": (("left",), ("right",)),
    "challenger": (("challenger",), ("defender",)),
    "opponent": (("player", "team"), ("opponent", "opp")),
    "winner": (("winner", "winning"), ("loser", "losing")),
}
NOUNS = ("", "player", "p", "team", "side", "model", "fighter")
_GROUPS = ("team", "side")
# Where a file has several names for one thing, the earlier is read.
_PARTS = {
    "player": ("id", "", "name", "username", "nickname", "tag"),
    "race": ("race", "faction", "character", "civ", "hand"),
    "score": ("score", "goals", "points", "pts", "wins", "games", "sets"),
}
WHOLE_MATCH = {
    "match_id": ("matchid", "gameid", "id"),
    "played_at": (
        *("playedat", "datetime", "timestamp", "date", "matchdate", "gamedate", "dateplayed", "playedon"),
        *("played", "finishedat", "endedat", "endtime", "startedat", "starttime", "utcdate", "eventdate"),
        *("tourneydate", "createdat", "tstamp", "time", "when", "day", "datum", "fecha", "날짜"),
    ),
    "time": ("time", "timeofday", "utctime", "starttime"),
    "result": ("result", "outcome", "ftr"),
    "map": ("map", "mapname", "surface", "맵"),
    "format": ("format",),
    "best_of": ("bestof", "bo"),
    "advantage": ("advantage",),
    "neutral": ("neutral", "neutralsite", "neutralvenue"),
    "importance": ("importance",),
    "draw": ("draw", "isdraw", "tie"),
    "void": ("void", "voided"),
}
_SHORTHANDS = {
    "fthg": "homegoals",
    "ftag": "awaygoals",
    **dict.fromkeys(("승자", "wonby", "whowon"), "winner"),
    **dict.fromkeys(("패자", "wholost"), "loser"),
}
STAT = "stat_"
COLOUR = ("teamcolor", "teamcolour", "color", "colour")  # a side's, or else a piece's or a deck's
# With one row a player and no id, these tell apart the matches of one date.
GAME = frozenset(
    noun + number
    for noun in ("game", "match", "round", "session", "table", "race", "heat", "event")
    for number in ("", "no", "nr", "num", "number")
)
OF_A_PLAYER = {
    **WHOLE_MATCH,
    "match_id": ("matchid", "playid", "gameid", "raceid", "id"),  # in a log of plays, a game is a title
    "player": (
        *("playerid", "userid", "accountid", "steamid", "driverid", "player", "playername", "username"),
        *("user", "driver", "participant", "competitor", "athlete", "name"),
    ),
    "name": ("name", "playername", "displayname", "player", "username", "driver"),
    "side": ("side", "teamid", "team", "teamname", "teamnumber", "teamno", "squadid", "squad"),
    "rank": (
        *("positionorder", "finishposition", "finishingposition", "teamplacement"),
        *("rank", "place", "placement", "finish"),
    ),
    "score": ("score", "teamscore", "points", "pts", "goals", "vp"),
    "result": ("result", "outcome", "wl", "win", "won", "iswinner", "matchresult", "gameresult", "victory"),
    "winner": ("winner", "winningteam", "winnerteam", "winningside"),
    "advantage": ("advantage", "home", "ishome", "homeaway", "hoa"),
    "race": ("race", "faction", "character", "civ"),
    "party": ("party", "partyid"),
    "left": ("left", "leaver"),
    "bot": ("bot", "isbot"),
    **{field: (field,) for field in ("share", "rated")},
    **dict.fromkeys(("draw", "neutral"), ()),
}
_OF_A_PAIR = (
    *("match_id", "played_at", "time", "player_a", "player_b", "result", "winner", "loser", "draw"),
    *("score_a", "score_b", "name_a", "name_b", "race_a", "race_b", "map", "format", "best_of"),
    *("advantage", "neutral", "importance", "void", "rated", "won_a", "won_b"),
)
FIELDS = tuple(dict.fromkeys([*_OF_A_PAIR, "side_a", "side_b", *OF_A_PLAYER, "game", f"{STAT}NAME"]))
SHEET_PLAYERS = 1_000  # columns of a score sheet
_LISTED_HEADERS = 20
_LONGEST_HEADER = 200


class _Meaning(NamedTuple):
    sides: str
    side: str  # "a" or "b"
    part: str
    word: str
    noun: str


class NoColumn(InputError):
    """A field that is needed has no column."""


class Ambiguous(InputError):
    """Two columns could each be one field."""


class Sides(NamedTuple):
    """How a row tells its two sides apart."""

    kind: str  # a key of SIDES, "zero" for sides 0 and 1, or "other"
    markers: tuple[tuple[str, ...], ...]  # the words for each

    @classmethod
    def of(cls, kind: str) -> "Sides":
        return cls(kind, tuple((*words, number) for words, number in zip(SIDES[kind], "12", strict=True)))

    @classmethod
    def named(cls, a: str, b: str) -> "Sides":
        """From the sides of two `Heading`s."""
        for kind, (firsts, seconds) in SIDES.items():
            if (a in firsts or kind == "opponent") and b in seconds:
                return cls.of(kind)
        if (a, b) == ("red", "b"):
            return cls("other", (("red", "r"), ("blue", "b")))
        return cls("zero" if a == "0" else "other", ((a,), (b,)))


@dataclass(frozen=True)
class Layout:
    kind: str  # one row a match: "pairs", "several", "listed", "finishers" or "sheet"; or else "players"
    positions: dict[str, int]  # the column of each field that the file has
    sides: Sides = Sides.of("plain")  # noqa: RUF009
    seats: Sequence[tuple[str, str]] = (
        ("a", "a"),
        ("b", "b"),
    )  # the suffixes of a side's fields and a player's
    assumed: str = ""


def key_of(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    key = "".join(filter(str.isalnum, fold(header[:_LONGEST_HEADER])))
    return _SHORTHANDS.get(key, key)


@functools.cache
def _meanings() -> dict[str, _Meaning]:
    meanings: dict[str, _Meaning] = {}
    words = [(part, word) for part, spellings in _PARTS.items() for word in spellings]
    for sides, markers in SIDES.items():
        for side, (part, word) in product("ab", words):
            for marker, noun in product(markers[side == "b"], NOUNS):
                meaning = _Meaning(sides, side, part, word, noun or (marker if marker in NOUNS else ""))
                for key in (
                    noun + marker + word,
                    marker + noun + word,
                    word + noun + marker,
                    noun + word + marker,
                ):
                    meanings.setdefault(key, meaning)
    # Single letters make words by accident: "aid", "pa", "pb".
    for accident in ("pa", "pb", "aid", "bid", "ap", "bp", "1p", "2p"):
        del meanings[accident]
    return meanings


def count_known(row: Sequence[str], mapped: Mapping[str, str]) -> int:
    """How much a row looks like the header of a history."""
    known = {key for keys in WHOLE_MATCH.values() for key in keys} | set(map(key_of, mapped.values()))
    cells = {key_of(cell): cell for cell in row if cell}
    # A row of data may well hold "1", "a" or "p2", and it mostly holds a number or a date.
    worded = not any(key.isdigit() for key in cells)
    if worded:
        known |= {key for keys in OF_A_PLAYER.values() for key in keys} | GAME
    return sum(
        key in known or (len(key) > 2 and (key in _meanings() or (worded and bool(heading(cell)))))
        for key, cell in cells.items()
        if key
    )


def check_fields(mapped: Mapping[str, str], fields: Collection[str]) -> None:
    for field in mapped:
        if re.sub(f"^{STAT}.+", f"{STAT}NAME", field) not in fields:
            raise InputError(
                f"--column: there is no field {quoted(field)}; the fields are {', '.join(fields)}"
            )


def show_headers(headers: Iterable[str]) -> str:
    named = [quoted(header.strip()) for header in headers if header.strip()]
    more = f" and {len(named) - _LISTED_HEADERS:,} more" if len(named) > _LISTED_HEADERS else ""
    return ", ".join(named[:_LISTED_HEADERS]) + more


def _only(sheet: Sheet, columns: Sequence[int], field: str) -> int:
    if len(columns) > 1 and not (
        sheet.sample(columns[0]) and len({tuple(sheet.top(at)) for at in columns}) == 1
    ):
        places = " and ".join(str(at + 1) for at in columns[:2])
        raise Ambiguous(
            f"{sheet.name}: columns {places} ({show_headers(sheet.header[at] for at in columns[:2])}) could "
            f"each be {field}; rename one, or choose with --column {field}=HEADER"
        )
    return columns[0]


def mapped_positions(sheet: Sheet, mapped: Mapping[str, str]) -> dict[str, int]:
    """The columns that `--column` names, of those that this file has."""
    positions = {}
    for field, header in mapped.items():
        exact = [at for at, title in enumerate(sheet.header) if header and fold(title) == fold(header)]
        loose = [at for at, title in enumerate(sheet.header) if key_of(title) == key_of(header) != ""]
        if exact or loose:
            positions[field] = _only(sheet, exact or loose, field)
    return positions


class Columns:
    """A header's columns by key, less those that are already taken."""

    def __init__(self, sheet: Sheet, taken: Collection[int]) -> None:
        self.sheet = sheet
        self.by_key: dict[str, list[int]] = defaultdict(list)
        for at, header in enumerate(sheet.header):
            if at not in taken:
                self.by_key[key_of(header)].append(at)

    def first(self, keys: Iterable[str], field: str) -> int | None:
        return next((_only(self.sheet, self.by_key[key], field) for key in keys if key in self.by_key), None)

    def of_side(self, sides: str, side: str, part: str) -> dict[str, list[int]]:
        """The columns for a part of one side, by the word for it, the preferred first."""
        known = ((_meanings()[key], at) for key, at in self.by_key.items() if key in _meanings())
        fitting = [(meaning, at) for meaning, at in known if meaning[:3] == (sides, side, part)]
        # Beside a column for the player, one for a team or a side is about something else.
        if any(m.noun not in _GROUPS and (m.noun or not m.word) for m, _ in fitting):
            fitting = [(meaning, at) for meaning, at in fitting if meaning.noun not in _GROUPS]
        found: dict[str, list[int]] = defaultdict(list)
        for meaning, at in fitting:
            found[meaning.word] += at
        return {word: found[word] for word in _PARTS[part] if word in found}


def _choose_sides(columns: Columns, chosen: Mapping[str, int]) -> str:
    if "loser" in chosen:
        return "winner"
    given = {side: chosen[f"player_{side}"] for side in "ab" if f"player_{side}" in chosen}
    for sides in SIDES:
        fitting = []
        for side in "ab":
            if side in given:
                meaning = _meanings().get(key_of(columns.sheet.header[given[side]]))
                fitting.append(meaning is not None and meaning[:2] == (sides, side))
            else:
                named_winner = sides == "winner" and side == "a" and "winner" in chosen
                fitting.append(named_winner or bool(columns.of_side(sides, side, "player")))
        if all(fitting):
            return sides
    return "plain"


def _players(columns: Columns, sides: str, found: dict[str, int]) -> None:
    """With both an id and a name, the id is the player."""
    both = {side: columns.of_side(sides, side, "player") for side in "ab"}
    shared = [word for word in both["a"] if word in both["b"]]
    for side, candidates in both.items():
        player, name = f"player_{side}", f"name_{side}"
        if candidates and player not in found:
            found[player] = _only(columns.sheet, candidates.pop([*shared, *candidates][0]), player)
        word = next(
            (word for word in ("name", "username", "nickname", "tag", "") if word in candidates), None
        )
        if word is not None and name not in found:
            found[name] = candidates[word][0]


def _pair(columns: Columns, sides: str, part: str, found: Mapping[str, int]) -> dict[str, int]:
    """The two columns of races or of scores."""
    # Where something else says who won, "points" or "wins" are more often a standing than this match's score.
    decided = sides == "winner" or found.keys() & {"winner", "result"}
    words = _PARTS[part][:2] if part == "score" and decided else _PARTS[part]
    for way, word in product([sides] if sides == "winner" else [sides, "plain"], words):
        a, b = (columns.of_side(way, side, part).get(word, []) for side in "ab")
        bare = columns.by_key.get(word, [])
        if not a and not b and len(bare) == 2:  # Player 1, Race, Player 2, Race
            a, b = ([at] for at in sorted(bare, reverse=found["player_a"] > found["player_b"]))
        if sides == "opponent" and b:
            a = a or bare
        if (a and b) or ((a or b) and (part == "race" or f"{part}_{'b' if a else 'a'}" in found)):
            pair = {f"{part}_a": a, f"{part}_b": b}
            return {f: _only(columns.sheet, at, f) for f, at in pair.items() if at and f not in found}
    return {}


def no_column(sheet: Sheet, what: str, fix: str) -> InputError:
    return NoColumn(
        f"{sheet.name}: no column for {what} among {show_headers(sheet.header) or 'its headers'}; {fix}"
    )


def find_layout(
    sheet: Sheet,
    mapped: Mapping[str, str],
    seated: Mapping[str, int] | None = None,
    told: Sides | None = None,
) -> Layout:
    """Which column is which, for two sides a row. A field that `mapped` gives no header is left unread.

    Without `seated` columns, which are `told` apart, it looks for one player a side.
    """
    found = {
        **(seated or {}),
        **{f: at for f, at in mapped_positions(sheet, mapped).items() if f in _OF_A_PAIR},
    }
    unread = {field for field, header in mapped.items() if not header}
    columns = Columns(sheet, set(found.values()))
    sides = told.kind if told else _choose_sides(columns, found)
    if not told:
        if sides == "winner":
            for field, player in (("winner", "player_a"), ("loser", "player_b")):
                if field in found:
                    found[player] = found.pop(field)
        _players(columns, sides, found)
    for player in ("player_a", "player_b"):
        if player not in found or player in unread:
            fix = (
                f"name it with --column {player}=HEADER, or give --column winner=HEADER --column loser=HEADER"
            )
            raise no_column(sheet, player, fix)
    if sides != "winner" and "winner" not in {*found, *unread}:
        for winner in columns.of_side("winner", "a", "player").values():
            found["winner"] = _only(sheet, winner, "winner")
            break
    for field, keys in WHOLE_MATCH.items():
        if field not in found and field not in unread:
            at = columns.first(keys, field)
            if at is not None and at not in found.values():
                found[field] = at
    for part in ("race", "score"):
        if not {f"{part}_a", f"{part}_b"} <= {*found, *unread}:
            found |= _pair(columns, sides, part, found)
    if unread & {"score_a", "score_b"}:
        unread |= {"score_a", "score_b"}
    found = {field: found[field] for field in (*_OF_A_PAIR, *found) if field in found and field not in unread}
    _complete(sheet, columns, sides, found)
    return Layout("pairs", found, told or Sides.of(sides))


def _complete(sheet: Sheet, columns: Columns, sides: str, found: dict[str, int]) -> None:
    if ("score_a" in found) != ("score_b" in found):
        other = "score_b" if "score_a" in found else "score_a"
        raise no_column(sheet, other, f"name it with --column {other}=HEADER")
    if sides != "winner" and not found.keys() & {"result", "winner", "score_a", "won_a", "won_b", "set_1"}:
        scoreline = columns.first(("score", "finalscore", "ft"), "result")
        if scoreline is None:
            raise no_column(
                sheet, "the result", "name it with --column result=HEADER or --column winner=HEADER"
            )
        found["result"] = scoreline
    if sides == "zero" and "result" in found and {"0", "1"} >= set(sheet.sample(found["result"])):
        title = sheet.header[found["result"]]
        raise Ambiguous(
            f"{sheet.name}: under {quoted(title)}, 1 could mean that side 1 won, or that side 0 did; "
            f"give --column {quoted(f'winner={title}')} for the first, or name the players "
            "with --column player_a=HEADER --column player_b=HEADER for the second"
        )
    if "format" in found:
        found.pop("best_of", None)


def describe(sheet: Sheet, positions: Mapping[str, int]) -> str:
    """How the columns were read, in the form that `--column` takes."""
    used = set(positions.values())
    titles = {field: sheet.header[at].strip() for field, at in positions.items()}
    read = ", ".join(
        field if title == field else f"{field}={quoted(title)}" for field, title in titles.items()
    )
    unused = show_headers(header for at, header in enumerate(sheet.header) if at not in used)
    return f"{read}; not used: {unused}" if unused else read
