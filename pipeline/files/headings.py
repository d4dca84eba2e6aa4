"""Reads a header word by word: `Player 1`, `home_score` and `team1_player2` name a side and a part of it."""

import functools
import re
from typing import NamedTuple

from ladderline.pipeline.files.grid import fold


def _meaning(meaning: str, words: str) -> dict[str, str]:
    return dict.fromkeys(words.split(), meaning)


COLOURS = ("white", "black", "blue", "red", "yellow", "green", "orange", "purple", "gold", "silver")
WINDS = ("east", "south", "west", "north")
_NAMED_SIDES = {
    **{word: word for word in (*COLOURS, *WINDS, "home", "radiant", "dire", "challenger")},
    "r": "red",
    **_meaning("away", "away visitor visitors visiting guest road"),
    **_meaning("opponent", "opponent opponents opp opposition against vs"),
    **_meaning("winner", "winner winners winning win won w"),
    **_meaning("loser", "loser losers losing lose lost loss l"),
}
_INDEXES = {letter: letter for letter in "abcdefgh"} | {"one": "1", "two": "2", "three": "3", "four": "4"}
_GROUPS = frozenset({"team", "side", "pair", "t", "model", "tm"})
_PLAYERS = frozenset(
    {"player", "players", "p", "member", "members", "fighter", "user", "spieler", "lineup", "entrant"}
)
MATES = frozenset({"partner", "teammate", "mate", "ally"})
_ROLES = MATES | {
    *("attack", "attacker", "att", "offence", "offense", "offensive", "off", "forward", "front", "striker"),
    *("defence", "defense", "defender", "defensive", "def", "back", "goalie", "keeper", "goalkeeper"),
    *("top", "jungle", "mid", "middle", "adc", "bot", "support", "left", "right", "captain"),
}
HEROES = ("hero", "champion", "agent")
# Where a file has several words for one part, the earlier is read.
PARTS = {
    **_meaning("player", "id ids name names username nickname tag"),
    **_meaning("race", f"race faction character civ hand {' '.join(HEROES)}"),
    **{word: word for word in ("role", "group")},
    **_meaning("score", "score goals goal points pts vp wins games sets s"),
    **_meaning("rank", "place placement finish rank position"),
    **_meaning("won", "result outcome"),
}
_FILLERS = frozenset({"corner", "for", "final", "total", "neutral", "tie"})
_WORDS = {*_NAMED_SIDES, *_INDEXES, *_GROUPS, *_PLAYERS, *_ROLES, *PARTS, *_FILLERS}
_SHORTHANDS = {
    "fthg": "homegoals",
    "ftag": "awaygoals",
    **_meaning("winner", "승자 wonby whowon"),
    **_meaning("loser", "패자 wholost"),
}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_FINISHER = re.compile(
    r"(?:第?(\d+)(?:st|nd|(?<=3)rd|th|er|e|o|着|位|名|등|위)"  # "1.Rd" is a round
    rf"|({'|'.join(_ORDINALS)}))(?:place)?|(?:place|platz|rank)(\d+)"
)
_LONGEST = 60
_LAST = 999


class Heading(NamedTuple):
    side: str  # "own" if none is named
    seat: tuple[str, ...] = ()
    part: str = "player"  # a value of PARTS, or "team"
    word: str = ""  # for the part
    team: bool = False  # whether it speaks of a team, and of no player
    person: bool = False  # whether it speaks of a player outright; `W1` and `home_attack` may hold scores


def key_of(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    key = "".join(filter(str.isalnum, fold(header[:200])))
    return _SHORTHANDS.get(key, key)


@functools.lru_cache(maxsize=4096)
def _spelled_from(run: str, letters: int = 1) -> tuple[str, ...] | None:
    """The known words that make up a run of letters. Few may be single `letters`, which spell anything."""
    if not run or run.isdigit():
        return (run,) * bool(run)
    for end in range(len(run), 0 if letters else 1, -1):
        if run[:end] in _WORDS and (rest := _spelled_from(run[end:], letters - (end == 1))) is not None:
            return run[:end], *rest
    return None


def _words(header: str) -> list[str]:
    """Empty unless every word is known, but for a remark in brackets."""
    text = _SHORTHANDS.get("".join(filter(str.isalnum, fold(header))), fold(header))
    for spelling in (text, re.sub(r"\([^()\d]{2,}\)", "", text)):
        runs = list(map(_spelled_from, re.findall(r"[^\W\d_]+|\d+", spelling)))
        if None not in runs:
            return [_INDEXES.get(word, word) for run in runs for word in run or () if word not in _FILLERS]
    return []


def is_index(word: str) -> bool:
    return word.isdigit() or word in _INDEXES


@functools.lru_cache(maxsize=4096)
def heading(header: str, letters_first: bool = False) -> Heading | None:
    """What a header names, if every word of it is known. `letters_first` makes `player1_a` one of side a."""
    words = _words(header) if len(header) <= _LONGEST else []
    if not words or (len(words) == 1 and is_index(words[0]) and words[0] not in ("a", "b", "1", "2")):
        return None
    word = next((word for word in reversed(words) if word in PARTS), "")
    if any(PARTS[other] not in ("player", PARTS[word]) for other in words if other in PARTS):
        return None
    named = [at for at, w in enumerate(words) if w in _NAMED_SIDES]
    indexes = [at for at, w in enumerate(words) if is_index(w)]
    of_teams = [at for at in indexes if at and words[at - 1] in _GROUPS]
    part, wins = PARTS.get(word, "player"), [at for at in named if words[at] in ("win", "won", "winner")]
    after_player = wins and indexes and wins[0] > indexes[-1] and words[0] in _PLAYERS
    if wins and not word and (len(named) > 1 or of_teams or after_player):
        part, named = "won", [at for at in named if at != wins[0]]
    elif words[-1] in _GROUPS and indexes and words[0] in _PLAYERS:
        part = "team"
    hands = [at for at, w in enumerate(words) if w in ("left", "right")]
    lettered = [at for at in indexes if letters_first and not words[at].isdigit()]
    roles = [at for at, w in enumerate(words) if w == "defender"]  # who faces a challenger
    at = next(
        iter(named + of_teams + hands[: not indexes or hands < indexes] + lettered + indexes + roles), None
    )
    seat = tuple(w for place, w in enumerate(words) if place != at and (is_index(w) or w in _ROLES))
    if len(named) > 1 or len(seat) > 2:
        return None
    person = not (_PLAYERS | MATES).isdisjoint(words)
    side = "own" if at is None else _NAMED_SIDES.get(words[at], words[at].lstrip("0") or "0")
    return Heading(side, seat, part, word, not person and not seat and not _GROUPS.isdisjoint(words), person)


def finishing_place(key: str) -> int | None:
    """Of a column that names who came there: `1st`, `second_place`, `rank3`."""
    if found := _FINISHER.fullmatch(key):
        return _ORDINALS.index(found[2]) + 1 if found[2] else int(found[1] or found[3])
    return {"winner": 1, "runnerup": 2, "loser": _LAST, "last": _LAST}.get(key)
