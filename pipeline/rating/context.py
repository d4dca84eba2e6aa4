"""Context: what the map, the races and the side advantage add to a match's log-odds.

Every term changes sign when the sides swap. A term whose map or race is not given is left out.
"""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import inlined
from pipeline.rating import layouts
from pipeline.rating.state import Arrays, State
from pipeline.rating.tables import NONE, KeyedTable, Row, touch
from pipeline.rating.weights import (
    ADVANTAGE,
    AGAINST_RACE,
    MATCHUP,
    ON_MAP,
    fade,
    key_parts,
    row_for,
    step,
    value_of,
    weight_key,
)


class Context(NamedTuple):
    """The parts of the offset (x), in favour of side a."""

    matchup: float
    against_race: float
    on_map: float
    advantage: float


@inlined
def total(context: Context) -> float:
    return context.matchup + context.against_race + context.on_map + context.advantage


@inlined
def _matchup_sign(match: Row, a: Row, b: Row) -> float:
    if match.map == 0 or a.race == 0 or b.race == 0 or a.race == b.race:
        return 0.0
    return 1.0 if a.race < b.race else -1.0


@inlined
def _matchup_key(match: Row, a: Row, b: Row) -> int:
    return weight_key(MATCHUP, match.map, min(a.race, b.race), max(a.race, b.race))


@inlined
def _advantage_sign(a: Row, b: Row) -> float:
    return (1.0 if a.advantage else 0.0) - (1.0 if b.advantage else 0.0)


@inlined
def _own(arrays: Arrays, term: int, player: int, label: int) -> float:
    return value_of(arrays.player_weights, weight_key(term, player, label, 0)) if label else 0.0


@inlined
def context_of(arrays: Arrays, match: Row, a: Row, b: Row) -> Context:
    """`a` and `b` are the match's appearances."""
    matchup = _matchup_sign(match, a, b)
    if matchup:
        matchup *= value_of(arrays.ladder_weights, _matchup_key(match, a, b))
    advantage = _advantage_sign(a, b)
    if advantage:
        advantage *= value_of(arrays.ladder_weights, weight_key(ADVANTAGE, 0, 0, 0))
    return Context(
        matchup,
        _own(arrays, AGAINST_RACE, a.player, b.race) - _own(arrays, AGAINST_RACE, b.player, a.race),
        _own(arrays, ON_MAP, a.player, match.map) - _own(arrays, ON_MAP, b.player, match.map),
        advantage,
    )


@inlined
def _learn_race(arrays: Arrays, player: int, race: int, now: int, gradient: float) -> None:
    settings, weights, owner = arrays.settings[0], arrays.player_weights, arrays.players.rows[player]
    row = row_for(weights, weight_key(AGAINST_RACE, player, race, 0), owner.last_race_weight)
    owner.last_race_weight = max(owner.last_race_weight, row)
    fade(weights, row, settings, now)
    step(weights, row, settings, gradient, settings.race_rate, settings.context_bound)

    # What a player gains against every race is skill, so the weights are kept summing to zero.
    summed, races, row = 0.0, 0, owner.last_race_weight
    while row != NONE:
        summed += weights.rows[row].value
        races += 1
        row = weights.rows[row].previous
    row = owner.last_race_weight
    while row != NONE:
        weights.rows[row].value -= summed / races
        touch(weights, row)
        row = weights.rows[row].previous


@inlined
def _learn_map(arrays: Arrays, player: int, match: Row, gradient: float) -> None:
    settings, weights, owner = arrays.settings[0], arrays.player_weights, arrays.players.rows[player]
    row = row_for(weights, weight_key(ON_MAP, player, match.map, 0), owner.last_map_weight)
    owner.last_map_weight = max(owner.last_map_weight, row)
    fade(weights, row, settings, match.played_at)
    step(weights, row, settings, gradient, settings.map_rate, settings.context_bound)


@inlined
def learn_context(arrays: Arrays, match: Row, a: Row, b: Row, surprise: float) -> None:
    """`surprise` is w·(y − p), from side a."""
    settings, weights, now = arrays.settings[0], arrays.ladder_weights, match.played_at
    sign = _matchup_sign(match, a, b)
    if sign:
        row = row_for(weights, _matchup_key(match, a, b), NONE)
        fade(weights, row, settings, now)
        step(weights, row, settings, sign * surprise, settings.matchup_rate, settings.context_bound)
    sign = _advantage_sign(a, b)
    if sign:
        row = row_for(weights, weight_key(ADVANTAGE, 0, 0, 0), NONE)
        fade(weights, row, settings, now)
        step(weights, row, settings, sign * surprise, settings.advantage_rate, settings.advantage_bound)
    if b.race:
        _learn_race(arrays, a.player, b.race, now, surprise)
    if a.race:
        _learn_race(arrays, b.player, a.race, now, -surprise)
    if match.map:
        _learn_map(arrays, a.player, match, surprise)
        _learn_map(arrays, b.player, match, -surprise)


def start_season(state: State) -> None:
    """Resets the context weights and the season counts."""
    weights = state.ladder_weights.rows
    state.ladder_weights = KeyedTable(weights[key_parts(weights["key"])[0] > ADVANTAGE])
    state.player_weights = KeyedTable(np.zeros(0, layouts.WEIGHT))
    players = state.players.rows
    players["last_race_weight"] = players["last_map_weight"] = NONE
    players["season_matches"] = 0
    state.ladder.rows["season"] += 1
