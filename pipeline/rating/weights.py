"""Learnt weights: how they are named, and the Kalman step that each takes."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating.tables import NONE, Row, View, find, insert, touch
from ladderline.pipeline.rating.units import NEVER, days_since

# Terms. A season resets those up to ADVANTAGE.
MATCHUP, AGAINST_RACE, ON_MAP, RACES, OWN_ADVANTAGE, ADVANTAGE, FORMAT = range(1, 8)


class Belief(NamedTuple):
    """A weight as it stands at some moment."""

    value: float
    variance: float
    matches: float
    row: int  # or NONE if it has none yet


class Lesson(NamedTuple):
    """What a result teaches everything that went into its edge, from side a."""

    pull: float  # c·g/d: a value moves by its variance times this
    information: float  # h/d: a variance loses its square times this
    weight: float  # w


@inlined
def opposite(lesson: Lesson) -> Lesson:
    return Lesson(-lesson.pull, lesson.information, lesson.weight)


@inlined
def weight_key(term: int, owner: int, first: int, second: int) -> int:
    """`owner` is a player or a map; `first` and `second` are labels."""
    return (np.int64(term) << 58) | (np.int64(owner) << 26) | (np.int64(first) << 13) | second  # type: ignore[return-value]


def key_parts(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The term, owner, first and second label of each key."""
    return keys >> 58, (keys >> 26) & (2**32 - 1), (keys >> 13) & (2**13 - 1), keys & (2**13 - 1)


@inlined
def _variance_at(weight: Row, prior: float, settings: Row, now: int) -> float:
    """Old evidence lapses, so that a weight can still follow a change."""
    return min(prior, weight.variance + prior * days_since(weight.clock, now) / settings.context_days)


@inlined
def belief(weights: View, key: int, prior: float, settings: Row, now: int) -> Belief:
    """`prior` is the variance of a weight that has seen no match. At 0, the term is switched off."""
    row = find(weights, key)
    if row == NONE or prior == 0:
        return Belief(0.0, prior, 0.0, row)
    weight = weights.rows[row]
    return Belief(weight.value, _variance_at(weight, prior, settings, now), np.float64(weight.matches), row)


@inlined
def row_for(weights: View, seen: Belief, key: int, last: int) -> int:
    """The row of the weight `key`, as `seen`. A new one starts at 0, linked after the row `last`."""
    row = seen.row
    if row == NONE:
        row = insert(weights, key)
        weight = weights.rows[row]
        weight.value = 0.0
        weight.variance = math.inf
        weight.matches = 0.0
        weight.clock = NEVER
        weight.previous = last
    return row


@inlined
def revise(weights: View, row: int, before: Belief, lesson: Lesson, bound: float, now: int) -> None:
    weight = weights.rows[row]
    weight.value = min(bound, max(-bound, before.value + before.variance * lesson.pull))
    weight.variance = before.variance * (1 - before.variance * lesson.information)
    weight.matches += lesson.weight
    weight.clock = max(weight.clock, now)
    touch(weights, row)
