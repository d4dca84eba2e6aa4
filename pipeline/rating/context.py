"""Context: what the map, the races, the roles, the advantage and the line-up add to a side's log-odds.

Every term changes sign when two sides swap. A term whose map or race is not given is left out. The terms
that read the other side's race need two sides, and one race on that side.
"""

import math

import numpy as np

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating.races import has_own_races
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import NONE, Row, Rows, View, touch
from ladderline.pipeline.rating.weights import (
    ADVANTAGE,
    AGAINST_RACE,
    IN_ROLE,
    MATCHUP,
    ON_MAP,
    OWN_ADVANTAGE,
    OWN_RACE,
    PARTY,
    RACES,
    UNEVEN,
    Lesson,
    descend,
    key_parts,
    leave_out,
    new_row,
    recall,
    revise,
    term_of,
    weight_key,
)
from ladderline.pipeline.rating.workspace import (
    ALL_MAPS,
    FIRST_RACE,
    FIT_ADVANTAGE,
    FIT_AGAINST_RACE,
    FIT_ON_MAP,
    FIT_OWN_RACE,
    FIT_ROLE,
    FITS,
    HAS_ADVANTAGE,
    IN_PARTY,
    SIZE,
    Workspace,
)

OWN_ADVANTAGE_SHARE = 0.2  # how much players differ in their use of the advantage, as a share of its variance
UNEVEN_START = 2.0  # the weight of ln(size) before any uneven match: two against one win 80%
_WIDE_BOUND = 8.0  # on the weights that are no small corrections: size, party, own race and role
# RMSProp's rates, and its bound on a map or race weight.
_MATCHUP_RATE, _PLAYER_RATE, _ADVANTAGE_RATE, _RMSPROP_BOUND = 0.025, 0.06, 0.1, 0.5


@inlined
def _recall(belief: Row, weights: View, key: int, prior: float, settings: Row, now: int) -> None:
    """RMSProp has no variances, so the filter takes its weights as known."""
    recall(belief, weights, key, prior, settings.context_days, now)
    if settings.rmsprop and term_of(key) <= ADVANTAGE:
        belief.variance = 0.0


@inlined
def recall_fits(
    settings: Row, ladder: Row, weights: View, match: Row, own: Row, player: Row, against: int, fits: Rows
) -> None:
    """How the match suits the player of the appearance `own`. `against` is the other side's race."""
    now = match.played_at
    for fit in range(FITS):
        leave_out(fits[fit])
    if against:
        key = weight_key(AGAINST_RACE, own.player, against, 0)
        _recall(fits[FIT_AGAINST_RACE], weights, key, settings.race_variance, settings, now)
    if match.map:
        key = weight_key(ON_MAP, own.player, match.map, 0)
        _recall(fits[FIT_ON_MAP], weights, key, settings.map_variance, settings, now)
    if own.race and own.race != player.usual_race and has_own_races(player, ladder):
        key = weight_key(OWN_RACE, own.player, own.race, 0)
        _recall(fits[FIT_OWN_RACE], weights, key, settings.own_race_variance, settings, now)
    if own.role:
        key = weight_key(IN_ROLE, own.player, own.role, 0)
        _recall(fits[FIT_ROLE], weights, key, settings.role_variance, settings, now)
        # A player's only role has the weight 0, by `_centre`. Its variance would only widen their skill's.
        if not fits[FIT_ROLE].value and (fits[FIT_ROLE].matches or not player.matches):
            fits[FIT_ROLE].variance = 0.0
    if own.advantage:
        key, prior = weight_key(OWN_ADVANTAGE, own.player, 0, 0), settings.advantage_variance
        _recall(fits[FIT_ADVANTAGE], weights, key, OWN_ADVANTAGE_SHARE * prior, settings, now)


@inlined
def recall_shared(settings: Row, weights: View, work: Workspace, match: Row) -> None:
    """The ladder's own context weights, for the features in which the sides differ."""
    now = match.played_at
    sides, shared = work.sides, work.shared
    for feature, term, prior in (
        (HAS_ADVANTAGE, ADVANTAGE, settings.advantage_variance),
        (SIZE, UNEVEN, settings.uneven_variance),
        (IN_PARTY, PARTY, settings.party_variance),
    ):
        differs = False
        for side in range(1, match.sides):
            differs |= sides[side].features[feature] != sides[0].features[feature]
        leave_out(shared[feature])
        if differs:
            _recall(shared[feature], weights, weight_key(term, 0, 0, 0), prior, settings, now)
    if shared[SIZE].key and not shared[SIZE].matches:
        shared[SIZE].value = UNEVEN_START

    a, b, matchup = sides[0], sides[1], shared[FIRST_RACE]
    leave_out(matchup)
    if match.sides == 2 and a.race and b.race and a.race != b.race:
        a.features[FIRST_RACE] = math.copysign(0.5, b.race - a.race)
        b.features[FIRST_RACE] = -a.features[FIRST_RACE]
        first, second, prior = min(a.race, b.race), max(a.race, b.race), settings.matchup_variance
        all_maps = shared[ALL_MAPS]
        _recall(all_maps, weights, weight_key(RACES, 0, first, second), prior, settings, now)
        key = weight_key(MATCHUP, match.map, first, second) if match.map else all_maps.key
        _recall(matchup, weights, key, prior, settings, now)
        if matchup.matches == 0:  # a new map starts from what the others have shown
            matchup.value = all_maps.value


@inlined
def _step(weights: View, belief: Row, lesson: Lesson, settings: Row, now: int) -> None:
    term = term_of(belief.key)
    bound = settings.advantage_bound if term == ADVANTAGE else settings.context_bound
    if term > ADVANTAGE or not settings.rmsprop:
        revise(weights, belief, lesson, _WIDE_BOUND if term > ADVANTAGE else bound, now)
    else:
        rate = _MATCHUP_RATE if term in (MATCHUP, RACES) else _PLAYER_RATE
        if term == ADVANTAGE:
            rate = _ADVANTAGE_RATE
        descend(
            weights, belief, lesson, rate, bound if term == ADVANTAGE else min(bound, _RMSPROP_BOUND), now
        )


@inlined
def _centre(weights: View, owner: Row, term: int, last: int) -> None:
    """What a player gains against every race, or in every role, is skill. So it moves there.

    Their weights of that `term`, in the list that ends at the row `last`, then sum to zero.
    """
    summed, count, row = 0.0, 0, last
    while row >= 0:
        if term_of(weights.rows[row].key) == term:
            summed, count = summed + weights.rows[row].value, count + 1
        row = weights.rows[row].previous
    owner.mean += summed / count
    row = last
    while row >= 0:
        if term_of(weights.rows[row].key) == term:
            touch(weights, row)
            weights.rows[row].value -= summed / count
        row = weights.rows[row].previous


@inlined
def learn_fits(settings: Row, weights: View, owner: Row, fits: Rows, lesson: Lesson, now: int) -> None:
    for fit in range(FITS):
        belief = fits[fit]
        if not belief.key:
            continue
        if belief.row == NONE and fit == FIT_AGAINST_RACE:
            owner.last_race_weight = belief.row = new_row(weights, belief.key, owner.last_race_weight)
        elif belief.row == NONE and fit >= FIT_OWN_RACE:
            owner.last_lasting_weight = belief.row = new_row(weights, belief.key, owner.last_lasting_weight)
        elif belief.row == NONE:
            owner.last_map_weight = belief.row = new_row(weights, belief.key, owner.last_map_weight)
        _step(weights, belief, lesson, settings, now)
        if fit == FIT_ROLE and not belief.variance:  # which is all still to learn, once they have another
            weights.rows[belief.row].variance = settings.role_variance
        if fit == FIT_AGAINST_RACE or fit == FIT_ROLE:  # noqa: SIM109 (`in` is slow to compile)
            last = owner.last_lasting_weight if fit == FIT_ROLE else owner.last_race_weight
            _centre(weights, owner, term_of(belief.key), last)


@inlined
def learn_shared(settings: Row, weights: View, shared: Rows, feature: int, lesson: Lesson, now: int) -> None:
    """For a feature from HAS_ADVANTAGE on whose weight plays a part."""
    belief, all_maps = shared[feature], shared[ALL_MAPS]
    for _ in range(2 if term_of(belief.key) == MATCHUP else 1):
        if belief.row == NONE:
            belief.row = new_row(weights, belief.key, NONE)
        _step(weights, belief, lesson, settings, now)
        # The matchup over all maps learns as if it had stood in for the map's own.
        pull = lesson.pull + lesson.information * (belief.value - all_maps.value)
        belief, lesson = all_maps, Lesson(pull, lesson.information, lesson.gradient, lesson.weight)


def reset_context(state: State) -> None:
    """Forgets the weights that a new season starts without."""
    weights = state.ladder_weights.rows
    state.ladder_weights.rewrite(0, weights[key_parts(weights["key"])[0] > ADVANTAGE])
    weights, players = state.player_weights.rows, state.players.rows
    lasting = key_parts(weights["key"])[0] > ADVANTAGE
    renumbered = np.append(np.cumsum(lasting) - 1, NONE)
    weights = weights[lasting]
    weights["previous"] = renumbered[weights["previous"]]
    state.player_weights.rewrite(0, weights)
    players["last_lasting_weight"] = renumbered[players["last_lasting_weight"]]
    players["last_race_weight"] = players["last_map_weight"] = NONE
