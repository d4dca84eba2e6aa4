"""Learnt weights: how they are named, and the step that each takes."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, seldom
from ladderline.pipeline.rating.tables import Row, View, find, insert, touch
from ladderline.pipeline.rating.units import NEVER, days_since, halved

# Terms. A season resets those up to ADVANTAGE.
MATCHUP, AGAINST_RACE, ON_MAP, RACES, OWN_ADVANTAGE, ADVANTAGE = range(1, 7)
FORMAT, OWN_RACE, UNEVEN, PARTY, STAT_WORTH, STAT_FORM, MARGIN, NO_MARGIN, HERO, IN_ROLE = range(7, 17)

_FRESH_ACCUMULATOR = 2.0  # G₀
_ACCUMULATOR_HALF_LIFE = 365.0


class Lesson(NamedTuple):
    """What a result teaches a weight."""

    pull: float  # f·g/d: its value moves by its variance times this
    information: float  # f²·h/d: its variance loses its square times this
    gradient: float  # f·w·(y − p), which is all that RMSProp reads
    weight: float  # w


@inlined
def weight_key(term: int, owner: int, first: int, second: int) -> int:
    """`owner` is a player or a map; `first` and `second` are labels."""
    return (np.int64(term) << 58) | (np.int64(owner) << 26) | (np.int64(first) << 13) | second  # type: ignore[return-value]


def key_parts(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The term, owner, first and second label of each key."""
    return keys >> 58, (keys >> 26) & (2**32 - 1), (keys >> 13) & (2**13 - 1), keys & (2**13 - 1)


@inlined
def term_of(key: int) -> int:
    return key >> 58


@inlined
def leave_out(belief: Row) -> None:
    belief.key = 0
    belief.value = belief.variance = belief.matches = 0.0


@inlined
def recall(belief: Row, weights: View, key: int, prior: float, days: float, now: int) -> None:
    """`prior` is the variance of a weight that has seen no match. At 0, the term is switched off.

    An unused weight's variance is back at the prior within so many `days`.
    """
    belief.key, belief.value, belief.variance, belief.matches = key if prior else 0, 0.0, prior, 0.0
    belief.row = row = find(weights, key)
    if row >= 0 and prior:
        weight = weights.rows[row]
        # Old evidence lapses, so that a weight can still follow a change.
        lapsed = prior / days * days_since(weight.clock, now)
        belief.value, belief.matches = weight.value, weight.matches
        belief.variance = min(prior, weight.variance + lapsed)


@seldom
def new_row(weights: View, key: int, last: int) -> int:
    """For a key that has none. It starts at 0, linked after the row `last`."""
    row = insert(weights, key)
    weight = weights.rows[row]
    weight.value, weight.variance, weight.matches, weight.recent = 0.0, math.inf, 0.0, 0.0
    weight.accumulator, weight.clock, weight.previous = _FRESH_ACCUMULATOR, NEVER, last
    return row


@inlined
def _store(weights: View, belief: Row, value: float, lesson: Lesson, bound: float, now: int) -> None:
    weight = weights.rows[belief.row]
    weight.value = min(bound, max(-bound, value))
    weight.matches += lesson.weight
    weight.clock = max(weight.clock, now)


@inlined
def revise(weights: View, belief: Row, lesson: Lesson, bound: float, now: int) -> None:
    """The filter's step, for a belief that has a row."""
    touch(weights, belief.row)
    weights.rows[belief.row].variance = belief.variance * (1 - belief.variance * lesson.information)
    _store(weights, belief, belief.value + belief.variance * lesson.pull, lesson, bound, now)


@seldom
def descend(weights: View, belief: Row, lesson: Lesson, rate: float, bound: float, now: int) -> None:
    """The paper's RMSProp step. The variance is kept only to say how sure the weight is."""
    touch(weights, belief.row)
    weight = weights.rows[belief.row]
    kept = halved(days_since(weight.clock, now), _ACCUMULATOR_HALF_LIFE)
    accumulated = _FRESH_ACCUMULATOR + (weight.accumulator - _FRESH_ACCUMULATOR) * kept + lesson.gradient**2
    weight.accumulator, weight.variance = accumulated, 1 / accumulated
    _store(
        weights, belief, belief.value + rate * lesson.gradient / math.sqrt(accumulated), lesson, bound, now
    )


@inlined
def running_mean(mean: float, value: float, count: float, weight: float, rate: float) -> float:
    """A plain mean of the first values, and then one that forgets at `rate`."""
    share = rate if rate * (count + weight) >= 1 else 1 / max(count + weight, 1e-9)
    return mean + (value - mean) * weight * share
