"""Ids for rows that have none: a digest of what the row says, and of how often it has been said.

These ids are stored by ladders, so every step here is fixed for good. Display names are left out, as are
the letter case and spacing of a race, map or format.
"""

import hashlib
import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.grid import Cells
from ladderline.pipeline.history import History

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

    return Cells.of(column).map(digest, np.uint64)


def _label(text: str) -> str:
    # The engine folds labels the same way today, but it may change and this may not.
    return " ".join(text.split()).casefold()


def content_digests(history: History) -> Digests:
    """Equal for rows that say the same."""
    numbers = (history.score_a, history.score_b, history.importance)
    words = [
        history.played_at.astype(np.uint64),
        *(_texts(column, str) for column in (history.player_a, history.player_b)),
        *(_texts(column, _label) for column in (history.race_a, history.race_b, history.map, history.format)),
        *((column + 0.0).view(np.uint64) for column in numbers),  # adding zero turns -0.0 into 0.0
        (history.advantage + 1).astype(np.uint64),
    ]
    state = np.zeros(len(history), np.uint64)
    for word in words:
        state = _absorb(state, word)
    return state


def derive_ids(digests: Digests) -> list[str]:
    """An id for each row, in which the second of two identical rows differs from the first."""
    order = np.argsort(digests, kind="stable")
    occurrence = np.empty(len(digests), np.uint64)
    occurrence[order] = np.arange(len(digests)) - np.searchsorted(digests[order], digests[order])
    numbers = _absorb(digests, occurrence)
    alphabet = np.frombuffer(_ALPHABET.encode(), np.uint8)
    letters = np.full((len(digests), len(_PREFIX) + _DIGITS + 1), ord(" "), np.uint8)
    letters[:, : len(_PREFIX)] = np.frombuffer(_PREFIX.encode(), np.uint8)
    for place in range(_DIGITS):
        letters[:, -2 - place] = alphabet[(numbers >> np.uint64(5 * place)) & np.uint64(31)]
    return letters.tobytes().decode().split()
