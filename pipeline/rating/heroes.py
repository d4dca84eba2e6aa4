"""Heroes: one weight for each race, which the whole ladder shares, and which follows the game's changes.

In a game of few races it plays no part in a duel, or between two sides of one race each: those are matchups.
"""

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating.lineups import side_at
from ladderline.pipeline.rating.races import has_many_races
from ladderline.pipeline.rating.tables import NONE, Row, Rows, View, touch
from ladderline.pipeline.rating.units import days_since, halved
from ladderline.pipeline.rating.weights import HERO, Lesson, new_row, recall, revise, weight_key
from ladderline.pipeline.rating.workspace import Workspace

PICKS_HALF_LIFE = 60.0  # days
_BOUND, _WIDEST = 4.0, 1.0  # on a weight, and on its variance after a change
_RECENT_INFORMATION = 4.0  # what `recent` remembers: about 100 picks in a game of five a side
_RECENT_NOISE = 3 / (2 * _RECENT_INFORMATION)  # three times its variance by chance


@inlined
def recall_heroes(
    settings: Row, ladder: Row, weights: View, work: Workspace, match: Row, lineup: Rows
) -> None:
    """Adds the heroes' worth and its variance to each side, once the seats have their coefficients."""
    count = match.sides
    card, heroes = work.card[0], work.heroes
    card.picks = 0
    is_matchup = match.participants == 2 or (
        count == 2 and work.sides[0].race != 0 and work.sides[1].race != 0
    )
    if not settings.hero_variance or (is_matchup and not has_many_races(ladder)):
        return
    for at in range(match.participants):
        hero = heroes[lineup[at].race]
        hero.on_side = hero.total = hero.side_squares = hero.seat_squares = hero.pull = hero.information = 0.0
        card.picks += lineup[at].race != 0
    if not card.picks:
        return
    for at in range(match.participants):
        hero, weight, number = heroes[lineup[at].race], work.seats[at].weight, side_at(match, lineup, at)
        before = hero.on_side if hero.side == number else 0.0
        hero.side, hero.on_side, hero.total = number, before + weight, hero.total + weight
        hero.side_squares += weight * (2 * before + weight)
        hero.seat_squares += weight * weight
    for at in range(match.participants):
        race = lineup[at].race
        if race:
            hero, weight, side = heroes[race], work.seats[at].weight, work.sides[side_at(match, lineup, at)]
            if hero.side != NONE:
                key, prior = weight_key(HERO, 0, race, 0), settings.hero_variance
                recall(hero, weights, key, prior, settings.hero_days, match.played_at)
                if hero.row >= 0:  # a change may have left it wider than the prior
                    hero.variance = max(hero.variance, weights.rows[hero.row].variance)
                uneven = max(0.0, count * hero.side_squares - hero.total**2) / (count - 1)
                hero.side, hero.told = NONE, uneven / hero.seat_squares
            side.heroes += weight * hero.value
            side.variance += weight * weight * hero.told * hero.variance


@inlined
def _watch_for_change(weight: Row, was: float, lesson: Lesson) -> None:
    """Where a hero's latest picks disagree with its weight beyond chance, its variance widens to match."""
    pull = lesson.pull + lesson.information * (was - weight.recent)
    weight.recent += pull / (_RECENT_INFORMATION + lesson.information)
    weight.variance = max(weight.variance, min((weight.recent - weight.value) ** 2 - _RECENT_NOISE, _WIDEST))


@inlined
def learn_heroes(
    ladder: Row, weights: View, work: Workspace, match: Row, lineup: Rows, weight: float
) -> None:
    """For a match with picks, once its sides are weighed. A match with a leaver says nothing of them."""
    now = match.played_at
    coefficients, stayed = 0.0, 1.0
    for at in range(match.participants):
        hero, side = work.heroes[lineup[at].race], work.sides[side_at(match, lineup, at)]
        coefficient = work.seats[at].weight
        hero.pull += coefficient * side.pull / side.damping
        hero.information += coefficient**2 * side.information / side.damping
        coefficients, stayed = coefficients + coefficient, stayed * (not side.deserted)
    for at in range(match.participants):
        hero = work.heroes[lineup[at].race]
        if lineup[at].race and hero.side == NONE:
            hero.side, picks = 0, 0.0
            if hero.row == NONE:
                hero.row = new_row(weights, hero.key, NONE)
            else:
                touch(weights, hero.row)
                was = weights.rows[hero.row]
                picks = was.accumulator * halved(days_since(was.clock, now), PICKS_HALF_LIFE)
            weights.rows[hero.row].accumulator = picks + 1
            lesson = Lesson(stayed * hero.pull, stayed * hero.told * hero.information, 0.0, weight)
            revise(weights, hero, lesson, _BOUND, now)
            _watch_for_change(weights.rows[hero.row], hero.value, lesson)
    if not ladder.hero_matches:
        ladder.hero_clock = now
    ladder.hero_matches = (
        ladder.hero_matches * halved(days_since(ladder.hero_clock, now), PICKS_HALF_LIFE) + 1
    )
    ladder.hero_clock = max(ladder.hero_clock, now)
    ladder.hero_coefficient += (
        coefficients / match.participants - ladder.hero_coefficient
    ) / ladder.hero_matches
