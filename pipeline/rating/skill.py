"""Skill: each player's part in a Gaussian filter that takes one step a match.

A player's strength is a mean of their own, plus four traits whose weights the whole ladder shares.
"""

import math
from typing import NamedTuple

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating.layouts import TRAITS
from ladderline.pipeline.rating.tables import Row
from ladderline.pipeline.rating.units import NEVER, days_since, halved
from ladderline.pipeline.rating.weights import Belief, Lesson

EXPERIENCE, ACTIVITY, RUST, FAMILIARITY = range(TRAITS)
Traits = tuple[float, float, float, float]

_TRAIT_PRIORS = (1.0, 0.08, 0.4, 0.08)  # each weight's variance, as a share of `trait_variance`
_TRAIT_LAPSE = 1e-6  # the share of what is known about a trait's weight that each match forgets
_MAP_HEAD_START = 1.5  # matches on a map that a player is credited with
_WIDEST = 4.0  # absence raises a variance no further than this, which is a deviation of 347 points
_STREAK_KEPT = 0.97
_DRIFT_PRIOR = 0.5  # the variance of ln q about its setting
_DRIFT_REACH = 3.0  # and how far it may go


class Outlook(NamedTuple):
    """A player as they come to a match."""

    variance: float
    drifted: float  # how much of the variance came with the time since their last match
    activity: float
    traits: Traits


@inlined
def outlook(player: Row, ladder: Row, settings: Row, on_map: Belief, now: int) -> Outlook:
    """`on_map` is the player's weight on the match's map."""
    days = days_since(player.clock, now)
    variance = min(player.variance, settings.initial_variance) if player.clock == NEVER else player.variance
    drifted, activity, rust = 0.0, player.activity, player.rust
    busyness = player.busyness
    if days:
        # A run of surprises in one direction suggests that this player is changing faster than most.
        daily = settings.daily_variance * (1 + settings.volatility * player.streak**2)
        if settings.adapt_drift:
            daily *= math.exp(ladder.log_drift)
        drifted = max(0.0, min(daily * days, _WIDEST - variance))
        activity *= halved(days, settings.activity_half_life)
        busyness = math.log(1 + activity)
        rust += max(days - settings.rust_grace_days, 0.0) / settings.rust_days
    familiarity = 0.0
    if on_map.variance:
        familiarity = math.log(1 + on_map.matches / _MAP_HEAD_START) - player.seasoning
    traits = (player.seasoning, busyness, min(settings.rust_cap, rust), familiarity)
    return Outlook(variance + drifted, drifted, activity, traits)


@inlined
def _unabsorbed(player: Row, seen: Outlook, trait: int) -> float:
    """A player's mean takes over whatever a trait says for long enough. Only the rest is left to explain."""
    return seen.traits[trait] - player.absorbed[trait]  # type: ignore[no-any-return]


@inlined
def trait_gaps(a: Row, b: Row, seen_a: Outlook, seen_b: Outlook) -> Traits:
    return (
        _unabsorbed(a, seen_a, EXPERIENCE) - _unabsorbed(b, seen_b, EXPERIENCE),
        _unabsorbed(a, seen_a, ACTIVITY) - _unabsorbed(b, seen_b, ACTIVITY),
        _unabsorbed(a, seen_a, RUST) - _unabsorbed(b, seen_b, RUST),
        _unabsorbed(a, seen_a, FAMILIARITY) - _unabsorbed(b, seen_b, FAMILIARITY),
    )


@inlined
def _trait_variance(ladder: Row, settings: Row, trait: int) -> float:
    return settings.trait_variance * _TRAIT_PRIORS[trait] * (1 - ladder.trait_known[trait])  # type: ignore[no-any-return]


@inlined
def trait_edge(ladder: Row, settings: Row, gaps: Traits) -> tuple[float, float]:
    """What the traits add in favour of side a, and the variance of that."""
    edge = variance = 0.0
    for trait in range(TRAITS):
        edge += ladder.trait_weights[trait] * gaps[trait]
        variance += _trait_variance(ladder, settings, trait) * gaps[trait] ** 2
    return edge, variance


@inlined
def learn_traits(ladder: Row, settings: Row, gaps: Traits, lesson: Lesson) -> None:
    for trait in range(TRAITS):
        variance, known = _trait_variance(ladder, settings, trait), ladder.trait_known[trait]
        ladder.trait_weights[trait] += variance * gaps[trait] * lesson.pull
        known += (1 - known) * variance * gaps[trait] ** 2 * lesson.information
        ladder.trait_known[trait] = known * (1 - _TRAIT_LAPSE)


@inlined
def learn_drift(ladder: Row, effect: float, lesson: Lesson) -> None:
    """Moves ln q toward what would have predicted better. `effect` is ∂edge/∂ln q."""
    ladder.drift_evidence += lesson.information * effect * effect
    moved = ladder.log_drift + lesson.pull * effect / (1 / _DRIFT_PRIOR + ladder.drift_evidence)
    ladder.log_drift = min(_DRIFT_REACH, max(-_DRIFT_REACH, moved))


@inlined
def track_drift(player: Row, seen: Outlook, effect: float, lesson: Lesson) -> None:
    """Carries the derivatives of the player's mean and variance by ln q through the step."""
    kept = 1 - seen.variance * lesson.information
    from_drift = player.variance_by_drift + seen.drifted
    player.mean_by_drift += from_drift * kept * lesson.pull - (1 - kept) * effect
    player.variance_by_drift = from_drift * kept * kept


@inlined
def learn_mean(player: Row, ladder: Row, seen: Outlook, gaps: Traits, side: float, lesson: Lesson) -> None:
    """Comes before `learn_traits`. `side` is 1 for side a and −1 for side b; `lesson` is from that side.

    `mean` is what it would be if every trait's weight were 0, and `absorbed` is how much lower each unit of
    a weight would have left it. So a weight that is learnt late applies to the past as well (Friedland's
    two-stage filter).
    """
    player.mean += seen.variance * lesson.pull
    for trait in range(TRAITS):
        absorbed = seen.variance * lesson.information * side * gaps[trait]
        player.absorbed[trait] += absorbed
        player.mean += absorbed * ladder.trait_weights[trait]


@inlined
def settle(player: Row, ladder: Row, settings: Row, seen: Outlook, surprise: float, lesson: Lesson) -> None:
    """Ends the player's step, and sets the skill and deviation that are shown until the next."""
    player.variance = seen.variance * (1 - seen.variance * lesson.information)
    player.variance += lesson.weight * settings.match_variance
    player.experience += lesson.weight
    player.activity = seen.activity + lesson.weight
    player.seasoning = math.log(1 + player.experience / settings.experience_offset)
    player.busyness = math.log(1 + player.activity)
    player.rust = seen.traits[RUST] * settings.rust_kept
    player.streak = player.streak * _STREAK_KEPT + surprise / 2

    weights = ladder.trait_weights
    skill = player.mean + weights[EXPERIENCE] * player.seasoning
    for trait in range(TRAITS):
        skill -= weights[trait] * player.absorbed[trait]
    # The weights have moved since the player's last match, but a win must not lower what they are shown.
    player.skill = (
        max(skill, player.skill) if surprise > 0 else min(skill, player.skill) if surprise else skill
    )
    player.deviation = math.sqrt(player.variance)
