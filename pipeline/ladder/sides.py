"""What a history's sides come to as they are stored: results, shares and parties."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History
from ladderline.pipeline.rating.layouts import SHARE_UNIT


def half_points_of(history: History) -> NDArray[np.int64]:
    """For each participant: 2 for each side that theirs beat, and 1 for each that it tied."""
    each, match_of = history.participants, history.match_of
    sides = history.sides
    opens = np.diff(match_of * 256 + each.side, prepend=-1) != 0
    place = (np.cumsum(sides) - sides)[match_of] + each.rank - 1
    level = np.bincount(place[opens])[place]  # the sides of this rank
    return np.asarray(2 * (sides[match_of] - (each.rank - 1)) - level - 1)


def shares_of(history: History) -> NDArray[np.uint16]:
    return np.rint(history.participants.share / SHARE_UNIT).astype(np.uint16)


def parties_of(history: History) -> NDArray[np.uint8]:
    """Numbers each match's parties from 1. A party is two or more on one side; anyone else has 0."""
    each = history.participants
    parties = np.zeros(len(each), np.uint8)
    if any(each.party):
        keys = list(zip(history.match_of.tolist(), each.side.tolist(), each.party, strict=True))
        numbers, counts = {}, Counter[int]()
        for key, members in Counter(keys).items():
            if key[2] and members > 1:
                counts[key[0]] += 1
                numbers[key] = counts[key[0]]
        parties[:] = [numbers.get(key, 0) for key in keys]
    return parties
