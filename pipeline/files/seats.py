"""Reads a header word by word, for rows that seat any number of players: `team1_player2`, `w_player1`."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ladderline.pipeline.files.grid import fold


def _meaning(meaning: str, words: str) -> dict[str, str]:
    return dict.fromkeys(words.split(), meaning)


COLOURS = ("white", "black", "blue", "red", "yellow", "green", "orange", "purple", "gold", "silver")
_WINDS = ("east", "south", "west", "north")
_NAMED_SIDES = {
    **{word: word for word in (*COLOURS, *_WINDS, "home", "radiant", "dire")},
    "r": "red",
    **_meaning("away", "away visitor visitors visiting guest road"),
    **_meaning("opponent", "opponent opponents opp opposition against vs"),
    **_meaning("winner", "winner winners winning win won w"),
    **_meaning("loser", "loser losers losing lose lost loss l"),
}
_INDEXES = {letter: letter for letter in "abcdefgh"} | {"one": "1", "two": "2", "three": "3", "four": "4"}
_GROUPS = frozenset({"team", "side", "pair", "t", "model", "tm"})
_PLAYERS = frozenset({"player", "players", "p", "member", "members", "fighter", "user", "spieler", "lineup"})
MATES = frozenset({"partner", "teammate", "mate", "ally"})
_ROLES = MATES | {
    *("attack", "attacker", "att", "offence", "offense", "offensive", "off", "forward", "front", "striker"),
    *("defence", "defense", "defender", "defensive", "def", "back", "goalie", "keeper", "goalkeeper"),
    *("top", "jungle", "mid", "middle", "adc", "bot", "support", "left", "right", "captain"),
}
# Where a file has several words for one part, the earlier is read.
PARTS = {
    **_meaning("player", "id ids name names username nickname tag"),
    **_meaning("race", "race faction character civ hand"),
    **_meaning("score", "score goals goal points pts vp wins games sets s"),
    **_meaning("rank", "place placement finish rank position"),
    **_meaning("won", "result outcome"),
}
_FILLERS = frozenset({"corner", "for", "final", "total", "neutral", "tie"})
_WORDS = {*_NAMED_SIDES, *_INDEXES, *_GROUPS, *_PLAYERS, *_ROLES, *PARTS, *_FILLERS}
_LONG_WORDS = "|".join(
    sorted((word for word in _WORDS if len(word) > 1), key=lambda word: (-len(word), word))
)
_WORD = re.compile(rf"{_LONG_WORDS}|\d+|.")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_FINISHER = re.compile(rf"(?:(\d+)(?:st|nd|rd|th)|({'|'.join(_ORDINALS)}))(?:place)?|(?:place|rank)(\d+)")
_LONGEST = 60
_LAST = 999


class Heading(NamedTuple):
    side: str  # "own" if none is named
    seat: tuple[str, ...]
    part: str  # a value of PARTS, or "team"
    word: str  # for the part
    group: bool  # whether it speaks of a team, and of no player
    sure: bool  # whether it speaks of a player outright; `W1` and `home_attack` may hold scores


def _words(header: str) -> list[str] | None:
    words = []
    for run in re.findall(r"[^\W\d_]+|\d+", re.sub(r"\([^()\d]{2,}\)", "", fold(header))):
        found = _WORD.findall(run)
        # Single letters spell any word, and a long word may have taken the start of the next.
        if not run.isdigit() and (not set(found) <= _WORDS or sum(len(word) == 1 for word in found) > 1):
            return None
        words += [_INDEXES.get(word, word) for word in found if word not in _FILLERS]
    return words


def is_index(word: str) -> bool:
    return word.isdigit() or word in _INDEXES


@functools.lru_cache(maxsize=4096)
def heading(header: str, letters_first: bool = False) -> Heading | None:
    """What a header names, if every word of it is known. `letters_first` makes `player1_a` one of side a."""
    words = _words(header) if len(header) <= _LONGEST else None
    if not words or (len(words) == 1 and is_index(words[0])):
        return None
    word = next((word for word in reversed(words) if word in PARTS), "")
    if any(PARTS[other] not in ("player", PARTS[word]) for other in words if other in PARTS):
        return None
    named = [at for at, w in enumerate(words) if w in _NAMED_SIDES]
    indexes = [at for at, w in enumerate(words) if is_index(w)]
    of_groups = [at for at in indexes if at and words[at - 1] in _GROUPS]
    part, wins = PARTS.get(word, "player"), [at for at in named if words[at] in ("win", "won", "winner")]
    if (
        wins
        and not word
        and (len(named) > 1 or of_groups or (indexes and wins[0] > indexes[-1] and words[0] in _PLAYERS))
    ):
        part, named = "won", [at for at in named if at != wins[0]]
    elif words[-1] in _GROUPS and indexes and words[0] in _PLAYERS:
        part = "team"
    hands = [at for at, w in enumerate(words) if w in ("left", "right")]
    lettered = [at for at in indexes if letters_first and not words[at].isdigit()]
    at = next(iter(named + of_groups + hands[: not indexes or hands < indexes] + lettered + indexes), None)
    seat = tuple(w for place, w in enumerate(words) if place != at and (is_index(w) or w in _ROLES))
    if len(named) > 1 or len(seat) > 2:
        return None
    person = not (_PLAYERS | MATES).isdisjoint(words)
    side = "own" if at is None else _NAMED_SIDES.get(words[at], words[at].lstrip("0") or "0")
    group = not person and not seat and not _GROUPS.isdisjoint(words)
    return Heading(side, seat, part, word, group, person or (word == "id" and not group))


def finishing_place(key: str) -> int | None:
    """Of a column that names who came there: `1st`, `second_place`, `rank3`."""
    if found := _FINISHER.fullmatch(key):
        return _ORDINALS.index(found[2]) + 1 if found[2] else int(found[1] or found[3])
    return {"winner": 1, "runnerup": 2, "loser": _LAST, "last": _LAST}.get(key)


class Seat(NamedTuple):
    side: str
    columns: dict[str, int]  # player, and perhaps name, race, score, rank and team


class Seating:
    """The columns of a header, by the side and the seat that they speak of."""

    def __init__(self, header: Sequence[str], usable: Iterable[int]) -> None:
        lettered = any((h := heading(title)) and h.part == "score" and h.side == "a" for title in header)
        self.headings = {at: h for at in usable if (h := heading(header[at], lettered))}
        self._parts: dict[tuple[str, tuple[str, ...], str], dict[str, int]] = defaultdict(dict)
        for at, h in sorted(self.headings.items(), key=lambda item: item[1].group):
            if not (h.group and h.part == "player" and self._parts.get(h[:3])):
                self._parts[h[:3]].setdefault(h.word, at)

    def part(
        self, side: str, seat: tuple[str, ...], part: str, words: Iterable[str] = ("", *PARTS)
    ) -> int | None:
        found = self._parts.get((side, seat, part), {})
        return next((found[word] for word in words if word in found), None)

    def seats(self, side: str) -> list[Seat]:
        """Beside columns for its players, one for the whole side names the team."""
        own = [h for h in self.headings.values() if h.side == side and h.part == "player"]
        if side == "own":
            own = [h for h in own if h.group or (h.sure and h.word != "id") or h.seat] or [
                h for h in own if h.sure
            ]
        seats = sorted({h.seat for h in own})
        if len(seats) > 1 and () in seats:
            bare = all(h.group for h in own if not h.seat) or (
                len(seats) > 2 and not any(h.sure for h in own if not h.seat)
            )
            if bare:
                seats = [seat for seat in seats if seat] if len(seats) > 2 else [()]
        found = []
        for seat in seats:
            columns = {
                "player": self.part(side, seat, "player", ("id", "ids", "", *PARTS)),
                "name": self.part(side, seat, "player", ("name", "names", "username", "nickname", "tag", "")),
                **{part: self.part(side, seat, part) for part in ("race", "team")},
            }
            if columns["name"] == columns["player"]:
                del columns["name"]
            found.append(Seat(side, {part: at for part, at in columns.items() if at is not None}))
        return found

    def rivals(self) -> list[list[str]]:
        """Each set of sides that could be a match's, the likelier first."""
        sides = list(dict.fromkeys(h.side for h in self.headings.values() if h.part == "player"))
        numbers = sorted(filter(str.isdigit, sides), key=int)
        letters = sorted(side for side in sides if side in _INDEXES)
        colours = [side for side in COLOURS if side in sides]
        pairs = (
            ("home", "away"),
            ("red", "b"),
            ("left", "right"),
            ("radiant", "dire"),
            ("own", "opponent"),
            ("winner", "loser"),
        )
        sets = [
            numbers,
            letters if "a" in letters else [],
            colours,
            [side for side in _WINDS if side in sides],
            *(list(pair) for pair in pairs if set(pair) <= set(sides)),
        ]
        return [rivals for rivals in sets if len(rivals) > 1]
