"""Ids for rows that have none: a digest of what the row says, and of how often it has been said.

These ids are stored by ladders, so every step here is fixed for good. Left out are display names, heroes,
roles and groups, and the letter case and spacing of a race, map or format.
"""

import hashlib
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.grid import Cells, Runs
from ladderline.pipeline.history import History, starts_of

Digests = NDArray[np.uint64]

_PREFIX = "row-"
_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # Crockford's base 32
_DIGITS = 13  # 64 bits: two of ten million rows collide with a chance of 3 in a million
_DERIVED = re.compile(f"{_PREFIX}[0-9a-f][{_ALPHABET}]{{{_DIGITS - 1}}}")


def is_derived(match_id: str) -> bool:
    """Whether the match came from a file without ids."""
    return _DERIVED.fullmatch(match_id) is not None


def _absorb(state: Digests, word: Digests) -> Digests:
    """One step of SplitMix64 (Steele, Lea and Flood, 2014), from the state with the word mixed in."""
    z = (state ^ word) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed: Digests = z ^ (z >> np.uint64(31))
    return mixed


def _texts(column: list[str], spelling: Callable[[str], str]) -> Digests:
    def digest(text: str) -> int:
        return int.from_bytes(hashlib.blake2b(spelling(text).encode(), digest_size=8).digest(), "little")

    if not any(column):
        return np.full(len(column), digest(""), np.uint64)
    return Cells.of(column).map(digest, np.uint64)


def _label(text: str) -> str:
    # The engine folds labels the same way today, but it may change and this may not.
    return " ".join(text.split()).casefold()


def _bits(numbers: NDArray[np.float64]) -> Digests:
    """Adding zero turns -0.0 into 0.0."""
    return np.where(np.isnan(numbers), np.inf, numbers + 0.0).view(np.uint64)


def _digest(*words: NDArray[Any]) -> Digests:
    state = np.zeros(len(words[0]), np.uint64)
    for word in words:
        state = _absorb(state, word.astype(np.uint64))
    return state


def content_digests(history: History, *, races: bool = True) -> Digests:
    """Equal for matches that say the same. Beyond duels, the order of sides and players does not count."""
    each, a, b = history.participants, history.starts[:-1], history.starts[:-1] + 1
    player, race = _texts(each.player, str), _texts(each.race if races else [""] * len(each), _label)
    score, importance = _bits(each.score), _bits(history.importance)
    labels = _texts(history.map, _label), _texts(history.format, _label)
    advantage = each.advantage[a].astype(np.int64) - each.advantage[b] + 1
    players = player[a], player[b], race[a], race[b]
    digests = _digest(history.played_at, *players, *labels, score[a], score[b], importance, advantage)
    duels = (history.sizes == 2) & (history.result == (np.sign(each.score[a] - each.score[b]) + 1) / 2)
    if duels.all():
        return digests
    firsts = Runs.along(history.match_of * 256 + each.side).firsts
    sides = _digest(np.add.reduceat(_digest(player, race, score, each.rank, each.advantage), firsts))
    line_ups = np.add.reduceat(sides, starts_of(history.sides)[:-1])
    return np.where(duels, digests, _digest(history.played_at, line_ups, *labels, importance))


def side_digests(history: History) -> tuple[Digests, Digests, Digests]:
    """For matches of two sides: one of each side's players, and one of the result whichever side is first."""
    each, starts = history.participants, history.starts
    player = _texts(each.player, str)
    first, last = (np.add.reduceat(player * (each.side == side), starts[:-1]) for side in (0, 1))
    a, b = (
        _digest(team, _bits(each.score[at]), each.rank[at])
        for team, at in ((first, starts[:-1]), (last, starts[1:] - 1))
    )
    return first, last, _digest(history.played_at, a + b)


def occurrences(digests: Digests) -> Digests:
    """How many rows with the same digest came before each."""
    order = np.argsort(digests, kind="stable")
    runs, occurrence = Runs.along(digests[order]), np.empty(len(digests), np.uint64)
    occurrence[order] = np.arange(len(digests)) - runs.firsts.repeat(runs.sizes)
    return occurrence


def derive_ids(digests: Digests) -> list[str]:
    """An id for each row, in which the second of two identical rows differs from the first."""
    numbers = _absorb(digests, occurrences(digests))
    alphabet = np.frombuffer(_ALPHABET.encode(), np.uint8)
    letters = np.tile(np.frombuffer(f"{_PREFIX}{'0' * _DIGITS} ".encode(), np.uint8), (len(digests), 1))
    for place in range(_DIGITS):
        letters[:, -2 - place] = alphabet.take((numbers >> np.uint64(5 * place)).astype(np.uint8) & 31)
    return letters.tobytes().decode().split()
