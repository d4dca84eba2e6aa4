"""Context: what the map, the races and the side advantage add to a match's log-odds.

Every term changes sign when the sides swap. A term whose map or race is not given is left out.
"""

from typing import NamedTuple

import numpy as np

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.state import Arrays, State
from ladderline.pipeline.rating.tables import NONE, KeyedTable, Row, touch
from ladderline.pipeline.rating.weights import (
    ADVANTAGE,
    AGAINST_RACE,
    MATCHUP,
    ON_MAP,
    OWN_ADVANTAGE,
    RACES,
    Belief,
    Lesson,
    belief,
    key_parts,
    opposite,
    revise,
    row_for,
    weight_key,
)

OWN_ADVANTAGE_SHARE = 0.2  # how much players differ in their use of the advantage, as a share of its variance


class Context(NamedTuple):
    """The parts of the offset (x), in favour of side a."""

    matchup: float
    against_race: float
    on_map: float
    advantage: float


class Fit(NamedTuple):
    """How a match suits one player."""

    against_race: Belief
    on_map: Belief
    own_advantage: Belief


class Circumstances(NamedTuple):
    """Every context weight that bears on a match."""

    matchup_sign: float  # 1 if side a has the first race, −1 if side b has, 0 with no matchup
    advantage_sign: float
    races: Belief  # the matchup over all maps
    matchup: Belief  # the matchup on this map
    advantage: Belief
    a: Fit
    b: Fit


@inlined
def total(context: Context) -> float:
    return context.matchup + context.against_race + context.on_map + context.advantage


@inlined
def _matchup_key(term: int, on_map: int, a: Row, b: Row) -> int:
    return weight_key(term, on_map, min(a.race, b.race), max(a.race, b.race))


@inlined
def _fit(arrays: Arrays, match: Row, own: Row, other: Row) -> Fit:
    settings, weights, now = arrays.settings[0], arrays.player_weights, match.played_at
    against_race = on_map = advantage = Belief(0.0, 0.0, 0.0, NONE)
    if other.race:
        key = weight_key(AGAINST_RACE, own.player, other.race, 0)
        against_race = belief(weights, key, settings.race_variance, settings, now)
    if match.map:
        key = weight_key(ON_MAP, own.player, match.map, 0)
        on_map = belief(weights, key, settings.map_variance, settings, now)
    if own.advantage and not other.advantage:
        key = weight_key(OWN_ADVANTAGE, own.player, 0, 0)
        advantage = belief(weights, key, OWN_ADVANTAGE_SHARE * settings.advantage_variance, settings, now)
    return Fit(against_race, on_map, advantage)


@inlined
def circumstances_of(arrays: Arrays, match: Row, a: Row, b: Row) -> Circumstances:
    """`a` and `b` are the match's appearances."""
    settings, weights, now = arrays.settings[0], arrays.ladder_weights, match.played_at
    races = matchup = advantage = Belief(0.0, 0.0, 0.0, NONE)
    matchup_sign = 0.0
    if a.race and b.race and a.race != b.race:
        matchup_sign = 1.0 if a.race < b.race else -1.0
        races = matchup = belief(
            weights, _matchup_key(RACES, 0, a, b), settings.matchup_variance, settings, now
        )
        if match.map:
            key = _matchup_key(MATCHUP, match.map, a, b)
            matchup = belief(weights, key, settings.matchup_variance, settings, now)
            if matchup.matches == 0:  # a new map starts from what the others have shown
                matchup = Belief(races.value, matchup.variance, 0.0, matchup.row)
    advantage_sign = (1.0 if a.advantage else 0.0) - (1.0 if b.advantage else 0.0)
    if advantage_sign:
        advantage = belief(
            weights, weight_key(ADVANTAGE, 0, 0, 0), settings.advantage_variance, settings, now
        )
    fit_a, fit_b = _fit(arrays, match, a, b), _fit(arrays, match, b, a)
    return Circumstances(matchup_sign, advantage_sign, races, matchup, advantage, fit_a, fit_b)


@inlined
def context_of(known: Circumstances) -> Context:
    a, b = known.a, known.b
    return Context(
        known.matchup_sign * known.matchup.value,
        a.against_race.value - b.against_race.value,
        a.on_map.value - b.on_map.value,
        known.advantage_sign * known.advantage.value + (a.own_advantage.value - b.own_advantage.value),
    )


@inlined
def _fit_variance(fit: Fit) -> float:
    return fit.against_race.variance + fit.on_map.variance + fit.own_advantage.variance


@inlined
def context_variance(known: Circumstances) -> float:
    """The variance of the offset."""
    return (
        known.matchup.variance + known.advantage.variance + (_fit_variance(known.a) + _fit_variance(known.b))
    )


@inlined
def _centre_races(arrays: Arrays, owner: Row) -> None:
    """What a player gains against every race is skill, so it moves there and the weights sum to zero."""
    weights = arrays.player_weights
    summed, races, row = 0.0, 0, owner.last_race_weight
    while row != NONE:
        summed += weights.rows[row].value
        races += 1
        row = weights.rows[row].previous
    owner.mean += summed / races
    row = owner.last_race_weight
    while row != NONE:
        weights.rows[row].value -= summed / races
        touch(weights, row)
        row = weights.rows[row].previous


@inlined
def _learn_fit(arrays: Arrays, match: Row, own: Row, other: Row, fit: Fit, lesson: Lesson) -> None:
    weights, owner, now = arrays.player_weights, arrays.players.rows[own.player], match.played_at
    bound = arrays.settings[0].context_bound
    if fit.against_race.variance:
        row = row_for(
            weights,
            fit.against_race,
            weight_key(AGAINST_RACE, own.player, other.race, 0),
            owner.last_race_weight,
        )
        owner.last_race_weight = max(owner.last_race_weight, row)
        revise(weights, row, fit.against_race, lesson, bound, now)
        _centre_races(arrays, owner)
    if fit.on_map.variance:
        row = row_for(
            weights, fit.on_map, weight_key(ON_MAP, own.player, match.map, 0), owner.last_map_weight
        )
        owner.last_map_weight = max(owner.last_map_weight, row)
        revise(weights, row, fit.on_map, lesson, bound, now)
    if fit.own_advantage.variance:
        row = row_for(
            weights, fit.own_advantage, weight_key(OWN_ADVANTAGE, own.player, 0, 0), owner.last_map_weight
        )
        owner.last_map_weight = max(owner.last_map_weight, row)
        revise(weights, row, fit.own_advantage, lesson, bound, now)


@inlined
def _learn_matchup(arrays: Arrays, match: Row, a: Row, b: Row, known: Circumstances, lesson: Lesson) -> None:
    """`lesson` is from the side of the first race."""
    weights, bound, now = arrays.ladder_weights, arrays.settings[0].context_bound, match.played_at
    if match.map:
        row = row_for(weights, known.matchup, _matchup_key(MATCHUP, match.map, a, b), NONE)
        revise(weights, row, known.matchup, lesson, bound, now)
    # The weight over all maps learns as if it had stood in for the map's own.
    pull = lesson.pull + lesson.information * (known.matchup.value - known.races.value)
    row = row_for(weights, known.races, _matchup_key(RACES, 0, a, b), NONE)
    revise(weights, row, known.races, Lesson(pull, lesson.information, lesson.weight), bound, now)


@inlined
def learn_context(arrays: Arrays, match: Row, a: Row, b: Row, known: Circumstances, lesson: Lesson) -> None:
    for_b = opposite(lesson)
    if known.matchup.variance:
        _learn_matchup(arrays, match, a, b, known, lesson if known.matchup_sign > 0 else for_b)
    if known.advantage.variance:
        weights, bound = arrays.ladder_weights, arrays.settings[0].advantage_bound
        row = row_for(weights, known.advantage, weight_key(ADVANTAGE, 0, 0, 0), NONE)
        for_holder = lesson if known.advantage_sign > 0 else for_b
        revise(weights, row, known.advantage, for_holder, bound, match.played_at)
    _learn_fit(arrays, match, a, b, known.a, lesson)
    _learn_fit(arrays, match, b, a, known.b, for_b)


def start_season(state: State) -> None:
    """Resets the context weights and the season counts."""
    weights = state.ladder_weights.rows
    state.ladder_weights = KeyedTable(weights[key_parts(weights["key"])[0] > ADVANTAGE])
    state.player_weights = KeyedTable(np.zeros(0, layouts.WEIGHT))
    players = state.players.rows
    players["last_race_weight"] = players["last_map_weight"] = NONE
    players["season_matches"] = 0
    state.ladder.rows["season"] += 1
