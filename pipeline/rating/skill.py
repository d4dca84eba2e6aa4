"""Skill: a Gaussian filter that takes one step a match, and the win probability it predicts."""

import math
from typing import NamedTuple

from pipeline.compiled import inlined
from pipeline.rating.context import Context, context_of, total
from pipeline.rating.state import Arrays
from pipeline.rating.tables import NONE, Row
from pipeline.rating.units import days_since, logistic
from pipeline.rating.weights import EXPERIENCE, FORMAT, RUST, row_for, step, value_of, weight_key


class Forecast(NamedTuple):
    """A match as seen before it is played, from side a."""

    context: Context
    variance_a: float
    variance_b: float
    rust_a: float
    rust_b: float
    experience_gap: float
    edge: float  # e: the sum of everything in favour of side a
    certainty: float  # c
    probability: float  # p, which the filter learns from
    published: float  # p, sharpened or softened for the match's format


@inlined
def _drifted(player: Row, settings: Row, now: int) -> tuple[float, float]:
    """The player's variance and rust at `now`."""
    days = days_since(player.clock, now)
    variance = min(settings.initial_variance, player.variance + settings.daily_variance * days)
    rust = min(
        settings.rust_cap, player.rust + max(days - settings.rust_grace_days, 0.0) / settings.rust_days
    )
    return variance, rust


@inlined
def _ladder_wide(arrays: Arrays, term: int, label: int) -> float:
    return value_of(arrays.ladder_weights, weight_key(term, 0, label, 0))


@inlined
def forecast(arrays: Arrays, match: Row, a: Row, b: Row) -> Forecast:
    """Changes nothing. `a` and `b` are the match's appearances."""
    settings = arrays.settings[0]
    player_a, player_b = arrays.players.rows[a.player], arrays.players.rows[b.player]
    variance_a, rust_a = _drifted(player_a, settings, match.played_at)
    variance_b, rust_b = _drifted(player_b, settings, match.played_at)
    context = context_of(arrays, match, a, b)
    head_start = settings.experience_offset
    experience_gap = math.log((player_a.experience + head_start) / (player_b.experience + head_start))
    edge = (
        player_a.mean
        - player_b.mean
        + total(context)
        + _ladder_wide(arrays, EXPERIENCE, 0) * experience_gap
        + _ladder_wide(arrays, RUST, 0) * (rust_a - rust_b)
    )
    certainty = 1 / math.sqrt(1 + math.pi * (variance_a + variance_b) / 8)
    decisiveness = 1 + _ladder_wide(arrays, FORMAT, match.format)  # τ
    probability, published = logistic(certainty * edge), logistic(decisiveness * certainty * edge)
    return Forecast(
        context,
        variance_a,
        variance_b,
        rust_a,
        rust_b,
        experience_gap,
        edge,
        certainty,
        probability,
        published,
    )


@inlined
def _learn_ladder_wide(arrays: Arrays, term: int, label: int, gradient: float) -> None:
    settings, weights = arrays.settings[0], arrays.ladder_weights
    row = row_for(weights, weight_key(term, 0, label, 0), NONE)
    step(weights, row, settings, gradient, settings.ladder_rate, math.inf)


@inlined
def _move(
    arrays: Arrays, player: Row, variance: float, rust: float, pull: float, information: float, weight: float
) -> None:
    settings = arrays.settings[0]
    player.mean += variance * pull
    player.variance = variance * (1 - variance * information) + weight * settings.match_variance
    player.experience += weight
    player.rust = rust * settings.rust_kept
    seasoning = math.log(1 + player.experience / settings.experience_offset)
    player.skill = player.mean + _ladder_wide(arrays, EXPERIENCE, 0) * seasoning
    player.deviation = math.sqrt(player.variance)


@inlined
def learn_skill(arrays: Arrays, match: Row, a: Row, b: Row, seen: Forecast, weight: float) -> None:
    outcome = a.half_points / 2
    surprise = weight * (outcome - seen.probability)  # g
    _learn_ladder_wide(arrays, EXPERIENCE, 0, surprise * seen.experience_gap)
    _learn_ladder_wide(arrays, RUST, 0, surprise * (seen.rust_a - seen.rust_b))
    sharpening = weight * (outcome - seen.published) * seen.certainty * seen.edge
    _learn_ladder_wide(arrays, FORMAT, match.format, sharpening)

    information = weight * seen.certainty**2 * seen.probability * (1 - seen.probability)  # h
    shared = 1 + information * (seen.variance_a + seen.variance_b)  # d
    pull, information = seen.certainty * surprise / shared, information / shared
    players = arrays.players.rows
    _move(arrays, players[a.player], seen.variance_a, seen.rust_a, pull, information, weight)
    _move(arrays, players[b.player], seen.variance_b, seen.rust_b, -pull, information, weight)
