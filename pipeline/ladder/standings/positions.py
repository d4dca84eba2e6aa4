"""Turns the engine's numbers into the public ones: points, tiers, floors, promotion and placement.

No other code knows these rules. A tier is that of the player's peak, or a granted one if that is higher.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.rating.layouts import NO_FLOOR, STAND
from ladderline.pipeline.rating.rules import Rules
from ladderline.pipeline.rating.stands import is_active, is_listed, is_ranked, note_stand
from ladderline.pipeline.rating.tables import NONE, Row, Rows, blank
from ladderline.pipeline.rating.units import ORIGIN, POINTS
from ladderline.schemas.messages import Position

UNRANKED = 2.0**20  # points that put the unranked after everyone else on the board


def _fields(kind: str, names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names.split()]


# In points. What is null is NaN, or NO_FLOOR in `tier` and `floor`, or NONE in `held`, the tier's number.
POSITION = np.dtype([*_fields("f8", "score skill deviation rating peak"), *_fields("i8", "tier floor held")])
CHANGE = np.dtype(
    [
        ("before", POSITION),
        ("after", POSITION),
        *_fields(
            "f8", "result expected offset weight importance gain below_floor for_result catch_up heroes"
        ),
        *_fields("i4", "player placement placement_of"),
        ("promoted", "?"),
    ],
    align=True,
)
ROW = np.dtype(
    [
        ("position", POSITION),
        *_fields("i4", "matches wins losses draws season_matches season_wins season_losses season_draws"),
        *_fields("f8", "momentum stability poe clutch entropy activity_points"),
        *_fields(
            "f8", "below_floor tier_progress beaten board_key"
        ),  # the key is NaN for one who is not listed
        *_fields("i8", "clock race group next_tier placement placement_of"),
        *_fields("?", "provisional active ranked protected bot farming smurf"),
    ],
    align=True,
)


def present_stands(rules: Rules, stands: Rows) -> Rows:
    """A POSITION for each STAND."""
    positions = blank(len(stands), POSITION)
    _present_stands(rules.row, stands, positions)
    return positions


def present_steps(rules: Rules, steps: Rows) -> Rows:
    """A CHANGE for each STEP."""
    changes = blank(len(steps), CHANGE)
    _present_steps(rules.row, steps, changes)
    return changes


def present_players(rules: Rules, players: Rows, clock: int, ranked_since: int) -> Rows:
    """A ROW for each PLAYER."""
    rows, players = blank(len(players), ROW), np.require(players, requirements=("C", "W"))
    _present_players(rules.row, players, clock, ranked_since, blank(1, STAND), rows)
    return rows


def position_of(rules: Rules, fields: Sequence[Any]) -> Position:
    """From the fields of a POSITION."""
    score, skill, deviation, rating, peak, tier, floor, held = fields
    return Position(
        score,
        None if tier == NO_FLOOR else tier,
        None if floor == NO_FLOOR else floor,
        skill,
        deviation,
        rating,
        rules.tier_names[held],
        peak if peak == peak else None,
    )


@inlined
def _points(log_odds: float) -> float:
    """A whole number that was given, as by a seed, comes back whole: a hair less would be a tier less."""
    points = ORIGIN + POINTS * log_odds
    return np.rint(points) if abs(points - np.rint(points)) < 1e-10 else points


@inlined
def _tier_at(settings: Row, points: float) -> int:
    """The lowest tier also holds everyone below it."""
    tier = 0
    while tier + 1 < settings.tiers and settings.tier_starts[tier + 1] <= points:
        tier += 1
    return tier


@inlined
def _score(rating: float, floor: int, barrier: float) -> float:
    """The paper's protected score, in points: the root of (θ − score) + λ/(score − floor) = 0.

    It rises with θ and never reaches its floor. Each branch is the form that does not cancel.
    """
    above = rating - (floor - ORIGIN) / POINTS
    reach = math.sqrt(above * above + 4 * barrier) + abs(above)
    return floor + POINTS * (reach / 2 if above > 0 else 2 * barrier / reach)


@inlined
def _place(position: Row, stand: Row, settings: Row) -> None:
    position.rating = position.score = rating = _points(stand.rating)
    position.skill, position.deviation = ORIGIN + POINTS * stand.skill, POINTS * stand.deviation
    has_peak, floor = not math.isnan(stand.peak), NO_FLOOR
    position.peak = _points(stand.peak)
    if stand.settled and position.peak < rating:
        position.peak = rating
    held = _tier_at(settings, rating) if stand.settled else NONE
    if settings.non_demotion and has_peak:
        held = _tier_at(settings, position.peak)
        floor = settings.tier_starts[held] if position.peak >= settings.tier_starts[held] else NO_FLOOR
    if settings.non_demotion and stand.granted_floor > floor:
        held, floor = max(held, _tier_at(settings, stand.granted_floor)), stand.granted_floor
    position.held, position.floor, position.tier = held, floor, NO_FLOOR
    if floor != NO_FLOOR:
        position.score, position.tier = (
            _score(stand.rating, floor, settings.barrier),
            floor // settings.tier_width,
        )
    elif not settings.non_demotion:
        position.tier = rating // settings.tier_width


@inlined
def _below(floor: int, rating: float) -> float:
    return 0.0 if floor == NO_FLOOR else max(floor - rating, 0.0)


@kernel
def _present_stands(settings: Rows, stands: Rows, positions: Rows) -> None:
    for at in range(len(stands)):
        _place(positions[at], stands[at], settings[0])


@kernel
def _present_steps(settings: Rows, steps: Rows, changes: Rows) -> None:
    for at in range(len(steps)):
        step, change = steps[at], changes[at]
        _place(change.before, step.before, settings[0])
        _place(change.after, step.after, settings[0])
        change.player, change.placement, change.placement_of = step.player, step.placement, step.placement_of
        change.promoted = change.after.held > change.before.held
        change.result, change.expected, change.weight = step.result, step.expected, step.weight
        change.importance, change.gain = step.importance, step.gain
        change.below_floor = _below(change.before.floor, change.after.rating)
        # Adding 0 turns −0 into 0.
        change.offset, change.for_result = POINTS * step.offset + 0.0, POINTS * step.for_result + 0.0
        change.heroes = POINTS * step.by_heroes + 0.0
        change.catch_up = POINTS * (step.after.rating - step.before.rating) - change.for_result


@kernel
def _present_players(
    settings_row: Rows, players: Rows, clock: int, ranked_since: int, scratch: Rows, rows: Rows
) -> None:
    settings, stand = settings_row[0], scratch[0]
    for at in range(len(players)):
        player, row = players[at], rows[at]
        note_stand(stand, player, settings)
        _place(row.position, stand, settings)
        _copy_facts(row, player)
        _note_progress(row, player, settings, stand.settled)
        row.active, row.ranked = is_active(player, settings, clock), is_ranked(player, settings, ranked_since)
        points = row.position.score if settings.rank_by_score else row.position.rating
        row.board_key = points - UNRANKED * (not row.ranked) if is_listed(player) else math.nan


@inlined
def _copy_facts(row: Row, player: Row) -> None:
    row.matches, row.wins, row.losses, row.draws = player.matches, player.wins, player.losses, player.draws
    row.season_matches, row.season_wins = player.season_matches, player.season_wins
    row.season_losses, row.season_draws = player.season_losses, player.season_draws
    row.poe, row.clutch, row.entropy = player.poe, player.clutch, player.entropy
    row.activity_points, row.farming, row.smurf = player.activity_points, player.farming, player.smurf
    row.clock, row.race, row.group, row.bot = player.clock, player.race, player.group, player.bot
    row.beaten = player.results / player.matches if player.matches else math.nan
    row.momentum = 50 + 50 * math.tanh(player.form / 2)
    row.stability = 100 * (1 - math.exp(-player.matches / 20)) * max(0, 1 - POINTS * player.deviation / 350)


@inlined
def _note_progress(row: Row, player: Row, settings: Row, is_settled: bool) -> None:
    """Through placement, and toward the next tier."""
    rating, held, starts = row.position.rating, row.position.held, settings.tier_starts
    row.provisional, row.below_floor = not is_settled, _below(row.position.floor, rating)
    row.protected = held > _tier_at(settings, rating)
    row.next_tier, row.tier_progress = NONE, math.nan
    if is_settled and NONE < held < settings.tiers - 1:
        row.next_tier = held + 1
        row.tier_progress = min(max((rating - starts[held]) / (starts[held + 1] - starts[held]), 0.0), 1.0)
    row.placement, row.placement_of = player.matches + player.seed_matches, 0
    if player.placing:
        row.placement_of = max(settings.placement_matches, player.placing)
        row.placement = row.placement_of - player.placing
    elif not is_settled:
        row.placement_of = settings.provisional_matches
