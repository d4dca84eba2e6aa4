"""Learnt weights: how they are named, and the RMSProp-style step that each takes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.compiled import inlined
from pipeline.rating.tables import NONE, Row, View, find, insert, touch
from pipeline.rating.units import NEVER, days_since, halved

# Terms. A season resets those up to ADVANTAGE.
MATCHUP, AGAINST_RACE, ON_MAP, ADVANTAGE, EXPERIENCE, RUST, FORMAT = range(1, 8)


@inlined
def weight_key(term: int, owner: int, first: int, second: int) -> int:
    """`owner` is a player or a map; `first` and `second` are labels."""
    return (np.int64(term) << 58) | (np.int64(owner) << 26) | (np.int64(first) << 13) | second  # type: ignore[return-value]


def key_parts(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The term, owner, first and second label of each key."""
    return keys >> 58, (keys >> 26) & (2**32 - 1), (keys >> 13) & (2**13 - 1), keys & (2**13 - 1)


@inlined
def value_of(weights: View, key: int) -> float:
    row = find(weights, key)
    return 0.0 if row == NONE else weights.rows[row].value


@inlined
def row_for(weights: View, key: int, last: int) -> int:
    """The row of `key`. A new one starts at 0, linked after the row `last`."""
    row = find(weights, key)
    if row == NONE:
        row = insert(weights, key)
        weight = weights.rows[row]
        weight.value = 0.0
        weight.evidence = 0.0
        weight.clock = NEVER
        weight.previous = last
    return row


@inlined
def fade(weights: View, row: int, settings: Row, now: int) -> None:
    """Lets old evidence lapse, so that the weight can still follow a change."""
    weight = weights.rows[row]
    weight.evidence *= halved(days_since(weight.clock, now), settings.accumulator_half_life)
    weight.clock = max(weight.clock, now)


@inlined
def step(weights: View, row: int, settings: Row, gradient: float, rate: float, bound: float) -> None:
    weight = weights.rows[row]
    weight.evidence += gradient * gradient
    moved = weight.value + rate * gradient / math.sqrt(settings.accumulator_start + weight.evidence)
    weight.value = min(bound, max(-bound, moved))
    touch(weights, row)
