"""Rates stored matches, one after another. Files, topics and replays all come through here."""

import math
from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import by_reference, inlined, kernel
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.clock import advance_clock, note_pause
from ladderline.pipeline.rating.comparing import compare_sides
from ladderline.pipeline.rating.forecast import size_up
from ladderline.pipeline.rating.learning import learn
from ladderline.pipeline.rating.lineups import (
    DRAW,
    WIN,
    Facts,
    Shapes,
    facts_of,
    lineup_of,
    outcome_of,
    result_of,
    side_at,
)
from ladderline.pipeline.rating.public import (
    Worth,
    aim_of,
    keep_usual,
    note_usual,
    pay,
    price_result,
    ratchet,
    worth_of,
)
from ladderline.pipeline.rating.rematch import key_pairs, rematch_weight
from ladderline.pipeline.rating.skill import fade_drift, true_skill
from ladderline.pipeline.rating.state import Arrays, State
from ladderline.pipeline.rating.statistics import learn_forms
from ladderline.pipeline.rating.tables import Row, Rows, expect, touch
from ladderline.pipeline.rating.units import NEVER, days_since, halved
from ladderline.pipeline.rating.weights import AGAINST_RACE, ON_MAP, STAT_FORM, weight_key

_CHUNK = 8_192  # appearances between checks that the tables have room


@by_reference
class Record(NamedTuple):
    """A history as it is stored."""

    matches: Rows
    appearances: Rows
    stats: Rows


def record_of(state: State) -> Record:
    return Record(state.matches.rows, state.appearances.rows, state.stats.rows)


def _chunks(record: Record, rows: NDArray[np.int64]) -> list[tuple[NDArray[np.int64], int, int]]:
    """Cuts `rows` up, and counts each piece's appearances and statistics."""
    chunks = []
    while len(rows):
        matches, seats, stats = _count(record.matches, rows, _CHUNK)
        chunks.append((rows[:matches], seats, stats))
        rows = rows[matches:]
    return chunks


@kernel
def _count(matches: Rows, rows: NDArray[np.int64], enough: int) -> tuple[int, int, int]:
    """The matches, appearances and statistics of the first `rows` that have `enough` appearances."""
    count = seats = stats = 0
    while count < len(rows) and seats < enough:
        match = matches[rows[count]]
        count, seats, stats = count + 1, seats + match.participants, stats + match.stats
    return count, seats, stats


def rate(state: State, rows: NDArray[np.int64]) -> Rows:
    """Rates counted matches, writes their ledger, and returns a STEP for each of their appearances."""
    record = record_of(state)
    chunks, done = _chunks(record, rows), 0
    steps = np.empty(sum([seats for _, seats, _ in chunks]), layouts.STEP)
    for chunk, seats, stats in chunks:
        own = steps[done : (done := done + seats)]
        rate_rows(state.arrays(len(chunk), seats, stats), record, chunk, own, True, shapes_of(chunk, own))
    return steps


def rate_again(state: State, rows: NDArray[np.int64], record: Record | None = None) -> None:
    """As `rate`, for a replay: the ledger keeps what happened the first time."""
    record = record or record_of(state)
    for chunk, seats, stats in _chunks(record, rows):
        own = np.empty(seats, layouts.STEP)
        rate_rows(state.arrays(len(chunk), seats, stats), record, chunk, own, False, shapes_of(chunk, own))


def shapes_of(matches: Sized, appearances: Sized) -> Shapes:
    return None if len(appearances) == 2 * len(matches) else True


@kernel
def rate_rows(
    arrays: Arrays, record: Record, rows: NDArray[np.int64], steps: Rows, first_time: bool, shapes: Shapes
) -> None:
    """Only the `first_time` does a match write its ledger and raise floors."""
    done = 0
    for at in range(len(rows)):
        for later in range(at + 1, min(at + 3, len(rows))):
            _expect(arrays, record, record.matches[rows[later]], shapes, later == at + 1)
        match = record.matches[rows[at]]
        _rate_row(arrays, record, match, facts_of(match, shapes), steps[done:], first_time)
        done += match.participants


@inlined
def _expect(arrays: Arrays, record: Record, row: Row, shapes: Shapes, is_next: bool) -> None:
    """Changes nothing, but saves the time that the match would spend waiting for memory."""
    match, lineup, weights = facts_of(row, shapes), lineup_of(row, record.appearances), arrays.player_weights
    for number in key_pairs(match, lineup, arrays.work.sides):
        expect(arrays.pairs, arrays.work.sides[number].pair, is_next)
    for at in range(match.participants):
        player = lineup[at].player
        if match.map:
            expect(weights, weight_key(ON_MAP, player, match.map, 0), is_next)
        if match.participants == 2 and lineup[1 - at].race:
            expect(weights, weight_key(AGAINST_RACE, player, lineup[1 - at].race, 0), is_next)
    for at in range(row.first_stat, row.first_stat + row.stats):
        stat = record.stats[at]
        expect(weights, weight_key(STAT_FORM, lineup[stat.seat].player, stat.name, 0), is_next)


@inlined
def _rate_row(
    arrays: Arrays, record: Record, match: Row, facts: Facts, steps: Rows, first_time: bool
) -> None:
    lineup = lineup_of(match, record.appearances)
    weight = _rate_match(arrays, facts, lineup, steps)
    match.weight, match.season = weight, arrays.ladder.rows[0].season
    if match.stats and arrays.settings[0].statistics:
        learn_forms(arrays, lineup, record.stats[match.first_stat : match.first_stat + match.stats], weight)
    if first_time:
        for at in range(facts.participants):
            _record(arrays, lineup[at], steps[at])


@inlined
def _rate_match(arrays: Arrays, match: Row, lineup: Rows, steps: Rows) -> float:
    """Fills the steps with what the match did to each of its players, and returns its weight."""
    ladder, players, now = arrays.ladder.rows[0], arrays.players.rows, match.played_at
    clock = ladder.clock
    advance_clock(ladder, now)
    fade_drift(ladder, days_since(clock, ladder.clock))
    touch(arrays.ladder, 0)
    size_up(arrays, match, lineup, players[:0])
    weight = rematch_weight(arrays, match, lineup)
    compare_sides(arrays, match, lineup, weight)

    worth, context = worth_of(arrays), 0.0
    for number in range(match.sides):
        context += arrays.work.sides[number].context
    for at in range(match.participants):
        own = lineup[at]
        side, step, each = arrays.work.sides[side_at(match, lineup, at)], steps[at], 1 / (match.sides - 1)
        step.result, step.expected = result_of(match, own), 0.5 + each * side.published_lean
        step.offset, step.weight = side.context - each * (context - side.context), weight
        _open_step(arrays, match, own, arrays.work.seats[at], side, step, worth)
    learn(arrays, match, lineup, weight)
    for at in range(match.participants):
        own = lineup[at]
        player = players[own.player]
        note_usual(arrays, player, true_skill(player, ladder) + ladder.origin, now, 1 / match.participants)
    keep_usual(arrays, match, weight)
    for at in range(match.participants):
        own = lineup[at]
        player = players[own.player]
        player.aim = aim_of(player, true_skill(player, ladder) + ladder.origin, ladder, worth, now)
        pay(player, player.aim + player.gap + ladder.centre, steps[at])
        _close_step(arrays, match, own, steps[at])
    return weight


@inlined
def _open_step(arrays: Arrays, match: Row, own: Row, seat: Row, side: Row, step: Row, worth: Worth) -> None:
    """All that reads the player as they were before the match."""
    settings, ladder = arrays.settings[0], arrays.ladder.rows[0]
    player = arrays.players.rows[own.player]
    if player.clock == NEVER:
        target = ladder.centre + aim_of(player, player.skill + ladder.origin, ladder, worth, match.played_at)
        if math.isnan(player.seed):
            player.rating = target
        elif ladder.matches:
            player.lift = player.seed - target
    step.skill_before, step.deviation_before = player.skill, player.deviation
    step.rating_before, step.floor_before = player.rating, player.floor
    player.form *= halved(days_since(player.clock, match.played_at), settings.form_half_life)
    price_result(settings, match, own, player, seat, side, step)
    player.form += step.weight * (step.result - 0.5 - side.lean / (match.sides - 1))
    own.offset, own.expected, own.weight = step.offset, step.expected, seat.weight
    own.swap = round(side.swap / layouts.SWAP_UNIT)


@inlined
def _close_step(arrays: Arrays, match: Row, own: Row, step: Row) -> None:
    settings, player, outcome = arrays.settings[0], arrays.players.rows[own.player], outcome_of(match, own)
    note_pause(arrays.ladder.rows[0], player, match.played_at)
    if player.first_played == NEVER:
        player.first_played = match.played_at
    player.clock = max(player.clock, match.played_at)
    player.matches += 1
    player.season_matches += 1
    if outcome == WIN:
        player.wins, player.season_wins = player.wins + 1, player.season_wins + 1
    elif outcome == DRAW:
        player.draws, player.season_draws = player.draws + 1, player.season_draws + 1
    else:
        player.losses, player.season_losses = player.losses + 1, player.season_losses + 1
    step.placement = step.placement_of = 0
    if player.placing:
        step.placement_of = max(settings.placement_matches, player.placing)
        player.placing -= 1
        step.placement = step.placement_of - player.placing
    elif player.matches + player.seed_matches <= settings.provisional_matches:
        step.placement, step.placement_of = player.matches + player.seed_matches, settings.provisional_matches
    player.bot = own.bot
    if own.race:
        player.race = own.race
    touch(arrays.players, own.player)
    step.skill_after, step.deviation_after, step.rating_after = player.skill, player.deviation, player.rating


@inlined
def _packed(value: float, unit: float) -> float:
    return min(value / unit + 0.5, 65_535)


@inlined
def _record(arrays: Arrays, own: Row, step: Row) -> None:
    settings, player = arrays.settings[0], arrays.players.rows[own.player]
    player.played_since_solve = True
    if step.result > 0.5 and step.placement == step.placement_of and settings.ratchet and not own.bot:
        ratchet(player, settings)
    step.floor_after = player.floor
    own.rating_before, own.rating_after, own.for_result = (
        step.rating_before,
        step.rating_after,
        step.for_result,
    )
    own.skill, own.skill_after = step.skill_before, step.skill_after
    own.floor, own.floor_after = step.floor_before, step.floor_after
    own.deviation = _packed(step.deviation_before, layouts.DEVIATION_UNIT)
    own.deviation_after = _packed(step.deviation_after, layouts.DEVIATION_UNIT)
    own.gain = _packed(step.gain, layouts.GAIN_UNIT)
    own.placement, own.placement_of = min(step.placement, 65_535), min(step.placement_of, 65_535)
