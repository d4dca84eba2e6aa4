"""Tells a repeat of a match from another match under the same id. Stored, so it must never change."""

from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.labels import fold


def fingerprints(history: History) -> NDArray[np.uint32]:
    """Display names and the order of the sides are left out: two players' servers may differ in those."""
    result = history.result
    a = _mix(_ids(history.player_a), _labels(history.race_a), _bits(history.score_a), _bits(result))
    b = _mix(_ids(history.player_b), _labels(history.race_b), _bits(history.score_b), _bits(1 - result))
    sides = _mix(a, history.advantage > 0) + _mix(b, history.advantage < 0)
    whole = _mix(
        sides, history.played_at, _labels(history.map), _labels(history.format), _bits(history.importance)
    )
    return (whole >> 32).astype(np.uint32)


def _ids(ids: list[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(crc32, map(str.encode, ids)), np.uint64, len(ids))


def _labels(labels: list[str]) -> NDArray[np.uint64]:
    hashes = {label: crc32(fold(label).encode()) for label in set(labels)}
    return np.fromiter(map(hashes.__getitem__, labels), np.uint64, len(labels))


def _bits(numbers: NDArray[np.float64]) -> NDArray[np.uint32]:
    """At the precision that is stored. Adding 0 turns −0 into 0."""
    return (numbers.astype(np.float32) + np.float32(0)).view(np.uint32)


def _mix(*columns: NDArray[Any]) -> NDArray[np.uint64]:
    mixed = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        mixed = (mixed ^ column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed
