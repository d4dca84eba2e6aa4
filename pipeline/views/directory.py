"""Every player's name and filterable fields, kept in memory so that a search reaches all of them."""

import asyncio
import heapq
import re
import unicodedata
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from ladderline.pipeline.rating.layouts import PLAYER
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.views.source import Source

_BLOCK = 256  # players whose names are one string, which a search can pass over at once
_PLAYERS_A_STEP = 32 * _BLOCK  # between chances for other requests to run
_NEAR_ENOUGH = 60  # percent of the letters of both spellings
_FIELDS = np.dtype(
    [
        (field, PLAYER[field])
        for field in (
            *("matches", "seed", "seed_matches", "placing", "banned", "merged_into"),
            *("clock", "bot", "race", "farming", "smurf"),
        )
    ]
)
# What Unicode does not take apart into a plain letter and a mark.
_MARKED_LETTER = re.compile(r"LATIN SMALL LETTER (?:DOTLESS )?([A-Z])(?: WITH .*| BAR)?")
_PLAIN = (
    {"æ": "ae", "œ": "oe", "ð": "d", "þ": "th"} | dict.fromkeys("’‘ʼʻ`´′", "'") | dict.fromkeys("“”„", '"')
)


@lru_cache(maxsize=2**16)
def _plain(character: str) -> str:
    if character in _PLAIN:
        return _PLAIN[character]
    if (parts := unicodedata.normalize("NFKD", character).casefold()) != character:
        return "".join(map(_plain, parts))
    if character.isspace():
        return " "
    if unicodedata.category(character) == "Pd":
        return "-"
    if letter := _MARKED_LETTER.fullmatch(unicodedata.name(character, "")):
        return letter[1].lower()
    return "" if unicodedata.combining(character) else character


def searchable(text: str) -> str:
    """Letter case, accents, strokes, kinds of apostrophe and full-width forms make no difference to a search.

    It works a character at a time, and leaves no tab or line break.
    """
    if text.isascii() and text.isprintable() and "`" not in text:
        return text.lower()
    return "".join(map(_plain, text))


class Directory:
    """A match changes only its own players. A command may change anyone, and a solve their flags."""

    def __init__(self) -> None:
        self.players: Rows = np.zeros(0, _FIELDS)  # some fields of each PLAYER row
        self._blocks: list[str] = []  # a line a player: their id and name, each between tabs
        self._turn = asyncio.Lock()
        self._appearances = self._audit = self._revision = -1

    async def follow(self, source: Source, *, flags: bool) -> None:
        async with self._turn:
            appearances, audit, players = map(source.length, ("appearances", "audit", "players"))
            everyone = audit > self._audit or appearances - self._appearances > players
            if (known := len(self.players)) < players:
                self.players = np.concatenate([self.players, np.zeros(players - known, _FIELDS)])
            if everyone or (flags and source.progress.revision > self._revision):
                for at in range(0, players, _PLAYERS_A_STEP):
                    numbers = np.arange(at, min(at + _PLAYERS_A_STEP, players))
                    self.players[numbers] = _narrowed(await source.rows("players", at, at + len(numbers)))
                    if everyone:
                        await self._name(source, numbers.tolist())
                self._revision = source.progress.revision
            if not everyone and appearances > self._appearances:
                played = (await source.rows("appearances", self._appearances, appearances))["player"]
                numbers = np.union1d(played, np.arange(known, players))
                self.players[numbers] = _narrowed(await source.take("players", numbers))
                await self._name(source, numbers.tolist())
            self._appearances, self._audit = max(appearances, self._appearances), max(audit, self._audit)

    async def _name(self, source: Source, numbers: list[int]) -> None:
        ids, names = await source.names(numbers)
        self._blocks += [""] * (-(-len(self.players) // _BLOCK) - len(self._blocks))
        opened: dict[int, list[str]] = {}
        for number, player, name in zip(numbers, ids, names, strict=True):
            block, line = divmod(number, _BLOCK)
            if block not in opened:
                opened[block] = self._blocks[block].split("\n") if self._blocks[block] else [""] * _BLOCK
            opened[block][line] = f"\t{searchable(player).strip()}\t{searchable(name).strip()}\t"
        for block, lines in opened.items():
            self._blocks[block] = "\n".join(lines)

    async def holding(self, text: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Those whose id or name holds the text, and those of them for whom it is the whole of one."""
        part = searchable(text).strip()
        whole, found, exact = f"\t{part}\t", list[int](), list[int]()
        for at, block in enumerate(self._blocks):
            if part in block:
                lines = block.split("\n")
                found += [number for number, line in enumerate(lines, at * _BLOCK) if part in line and line]
                if part and whole in block:
                    exact += [number for number, line in enumerate(lines, at * _BLOCK) if whole in line]
            if at % _BLOCK == _BLOCK - 1:
                await asyncio.sleep(0)
        return np.array(found, np.int64), np.array(exact, np.int64)

    async def spelt_like(self, text: str, count: int) -> list[int]:
        """Up to `count` players, the nearest spelling first."""
        wanted, each = searchable(text).strip(), _PLAYERS_A_STEP // _BLOCK
        best: list[tuple[float, int]] = []
        for at in range(0, len(self._blocks), each):
            # Before each line's id and name there is a field that holds only line breaks.
            fields = "\n".join(self._blocks[at : at + each]).split("\t")
            near = process.extract(
                wanted, fields, scorer=fuzz.ratio, limit=2 * count, score_cutoff=_NEAR_ENOUGH
            )
            best += [(-score, at * _BLOCK + place // 3) for field, score, place in near if field.strip()]
            await asyncio.sleep(0)
        return list(dict.fromkeys(number for _, number in heapq.nsmallest(2 * count, best)))[:count]


def _narrowed(players: Rows) -> Rows:
    return players[list(_FIELDS.names or ())].astype(_FIELDS)


async def directory_of(source: Source, *, flags: bool = False) -> Directory:
    """At least as new as `source`. Its flags are only that new with `flags`, which costs more."""
    directory = await source.kept(Directory)
    await directory.follow(source, flags=flags)
    return directory
