"""Tells a repeat of a match from another match under the same id. Stored, so it must never change."""

from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History, starts_of
from ladderline.pipeline.ladder.labels import fold
from ladderline.pipeline.ladder.sides import half_points_of, parties_of, shares_of


def fingerprints(history: History, *, extras: bool = True) -> NDArray[np.uint32]:
    """Left out, since two players' servers may differ in them: display names, parties' names, and the order
    of sides, players and statistics. Without `extras`, so is all that a plain duel does not have.
    """
    each, firsts = history.participants, history.starts[:-1]
    result = half_points_of(history) / 2
    players = _mix(_ids(each.player), _labels(each.race), _bits(each.score), _bits(result))
    players = _mix(players, each.advantage)
    if extras:
        players = _with_extras(history, players)
    whole = _mix(
        np.add.reduceat(players, firsts),
        history.played_at,
        _labels(history.map),
        _labels(history.format),
        _bits(history.importance),
    )
    return ((whole >> 32) + (extras & ~history.rated)).astype(np.uint32)


def _with_extras(history: History, players: NDArray[np.uint64]) -> NDArray[np.uint64]:
    each = history.participants
    if (history.sizes > 2).any():
        opens = np.diff(history.match_of * 256 + each.side, prepend=-1) != 0
        team = np.add.reduceat(players, np.flatnonzero(opens))[np.cumsum(opens) - 1]
        players = np.where((history.sizes > 2)[history.match_of], _mix(players, team), players)
    stats = np.zeros(len(each), np.uint64)
    if each.stats.name:
        mixed = _mix(_labels(each.stats.name), _bits(each.stats.value))
        stats = np.diff(np.concatenate([stats[:1], np.cumsum(mixed)])[starts_of(each.stats.counts)])
    shares, in_party = shares_of(history), parties_of(history) > 0
    plain = ~(each.left | each.bot | in_party) & (each.share == 1) & (stats == 0)
    if plain.all():
        return players
    return np.where(plain, players, _mix(players, each.left, each.bot, in_party, shares, stats))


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
