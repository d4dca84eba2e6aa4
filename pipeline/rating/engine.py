"""Rates stored matches, one after another. Files, topics and replays all come through here."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderline.pipeline.compiled import inlined, kernel, stage
from ladderline.pipeline.rating import checkpoints, layouts
from ladderline.pipeline.rating.clock import advance_clock, note_pause, ranked_since
from ladderline.pipeline.rating.comparing import compare_sides
from ladderline.pipeline.rating.forecast import size_up
from ladderline.pipeline.rating.learning import learn
from ladderline.pipeline.rating.lineups import (
    DRAW,
    WIN,
    facts_of,
    lineup_of,
    outcome_of,
    result_of,
    side_at,
)
from ladderline.pipeline.rating.public import (
    Worth,
    aim_of,
    first_rating,
    keep_usual,
    note_usual,
    pay,
    price_result,
    worth_of,
)
from ladderline.pipeline.rating.rematch import rematch_weight
from ladderline.pipeline.rating.skill import fade_drift, true_skill
from ladderline.pipeline.rating.stands import note_stand
from ladderline.pipeline.rating.state import Arrays, State, has_room_for
from ladderline.pipeline.rating.statistics import learn_forms
from ladderline.pipeline.rating.tables import NONE, Row, Rows, blank, mark, touch
from ladderline.pipeline.rating.units import NEVER, days_since, halved

_FINISHED, _NEEDS_ROOM, _NEEDS_SOLVE = range(3)
_NO_ROWS = np.zeros(0, np.int64)


class Record(NamedTuple):
    """A history as it is stored."""

    matches: Rows
    appearances: Rows
    stats: Rows
    interventions: Rows


class Solves(NamedTuple):
    """For a ladder with no solver beside it: `solve` is called before the first match of each period."""

    period: int
    solve: Callable[[], None]


def record_of(state: State) -> Record:
    return Record(state.matches.rows, state.appearances.rows, state.stats.rows, state.interventions.rows)


def rate(
    state: State,
    rows: NDArray[np.int64],
    appearances: int,
    *,
    replaying: Record | None = None,
    solves: Solves | None = None,
) -> Rows:
    """Rates the next matches of the rating order, which have so many `appearances`.

    Those that do not count are passed over. Returns a STEP for each appearance in the others. The matches are
    the state's own, and get their ledger, unless it is `replaying` a record of them.
    """
    steps, filled, solved_at = blank(appearances, layouts.STEP), 0, NONE
    while True:
        place, record = state.place, replaying or record_of(state)
        if place % checkpoints.SPACING == 0 and place and len(rows):
            state.checkpoints.make_if_due()
        run, period = (
            rows[: checkpoints.SPACING - place % checkpoints.SPACING],
            solves.period if solves else 0,
        )
        passed, count, cause = rate_rows(
            state.arrays(), record, run, steps[filled:], replaying is None, period, solved_at
        )
        rows, filled = rows[passed:], filled + count
        if cause == _NEEDS_ROOM:
            following = record.matches[rows[:1]]
            state.make_room(1, int(following["participants"].sum()) + 1, int(following["stats"].sum()))
        elif cause == _NEEDS_SOLVE and solves:
            solved_at = place + passed
            solves.solve()
        elif not len(rows):
            state.ladder.touch_all()
            return steps[:filled]


def catch_up(state: State) -> None:
    """Applies new interventions, and new settings' say in who is ranked."""
    rate(state, _NO_ROWS, 0)


def intervene(state: State, kind: int, players: ArrayLike, values: ArrayLike) -> None:
    """Applies and stores an INTERVENTION for each of the `values`."""
    new = state.interventions.add(np.size(values))
    new["place"], new["kind"], new["player"], new["value"] = state.place, kind, players, values
    catch_up(state)


@kernel
def rate_rows(
    arrays: Arrays,
    record: Record,
    rows: NDArray[np.int64],
    steps: Rows,
    first_time: bool,
    solve_period: int,
    solved_at: int,
) -> tuple[int, int, int]:
    """Says how many rows it passed, how many steps it filled, and why it stopped."""
    ladder, passed, filled, cause = arrays.ladder[0], 0, 0, _NEEDS_ROOM
    while _intervene(arrays, record.interventions):
        if passed == len(rows):
            cause = _FINISHED
            break
        match = record.matches[rows[passed]]
        if not match.status & layouts.UNCOUNTED:
            if solve_period and ladder.place != solved_at and _opens_period(ladder, match, solve_period):
                cause = _NEEDS_SOLVE
                break
            if not has_room_for(arrays, np.int64(match.participants), np.int64(match.stats)):  # type: ignore[arg-type]
                break
            _rate_row(arrays, record, match, steps[filled:], first_time)
            filled += match.participants
        passed, ladder.place = passed + 1, ladder.place + 1
    _follow_ranks(arrays, first_time)
    return passed, filled, cause


@inlined
def _opens_period(ladder: Row, match: Row, period: int) -> bool:
    is_later = (match.played_at - ladder.started) // period > (ladder.latest - ladder.started) // period
    return is_later and ladder.clock != NEVER  # type: ignore[no-any-return]


@inlined
def _intervene(arrays: Arrays, interventions: Rows) -> bool:
    """Applies those that are due. False if it needs more room first."""
    ladder = arrays.ladder[0]
    while ladder.interventions < len(interventions):
        due = interventions[ladder.interventions]
        if due.place > ladder.place:
            break
        if not has_room_for(arrays, 1, 0):
            return False
        ladder.interventions += 1
        if due.kind == layouts.SET_CENTRE:
            ladder.centre = due.value
            continue
        touch(arrays.players, np.int64(due.player))  # type: ignore[arg-type]
        player = arrays.players.rows[due.player]
        if due.kind == layouts.SET_GAP:
            player.gap = due.value
        elif player.peak > due.value:
            player.peak = max(due.value, player.rating)
    return True


@inlined
def _follow_ranks(arrays: Arrays, first_time: bool) -> None:
    """Marks those who have left the ranks without playing, or are back in them."""
    ladder, players = arrays.ladder[0], arrays.players
    was, ladder.ranked_since = ladder.ranked_since, ranked_since(ladder, arrays.settings[0])
    if first_time and was != ladder.ranked_since:
        for player in range(players.tally[0].rows):
            if (players.rows[player].clock >= was) != (players.rows[player].clock >= ladder.ranked_since):
                mark(players, player)


@stage
def _rate_row(arrays: Arrays, record: Record, match: Row, steps: Rows, first_time: bool) -> None:
    lineup = lineup_of(match, record.appearances)
    for own in lineup:
        touch(arrays.players, np.int64(own.player))  # type: ignore[arg-type]
    weight = _rate_match(arrays, facts_of(match), lineup, steps)
    match.weight, match.season = weight, arrays.ladder[0].season
    if match.stats and arrays.settings[0].statistics:
        stats = record.stats[match.first_stat : match.first_stat + match.stats]
        learn_forms(arrays.ladder[0], arrays.players.rows, arrays.player_weights, lineup, stats, weight)
    if first_time:
        for at in range(len(lineup)):
            _write_ledger(arrays.players.rows[lineup[at].player], lineup[at], steps[at])


@stage
def _rate_match(arrays: Arrays, match: Row, lineup: Rows, steps: Rows) -> float:
    """Fills the steps with what the match did to each of its players, and returns its weight."""
    ladder, players, now = arrays.ladder[0], arrays.players.rows, match.played_at
    clock = ladder.clock
    advance_clock(ladder, now)
    fade_drift(ladder, days_since(clock, ladder.clock))
    size_up(arrays, match, lineup, players[:0])
    weight = rematch_weight(arrays.settings[0], ladder, arrays.pairs, arrays.work.sides, match, lineup)
    compare_sides(arrays.settings[0], ladder, arrays.ladder_weights, arrays.work, match, lineup, weight)

    worth, context, heroes = worth_of(ladder), 0.0, 0.0
    for number in range(match.sides):
        context, heroes = (
            context + arrays.work.sides[number].context,
            heroes + arrays.work.sides[number].heroes,
        )
    for at in range(match.participants):
        own = lineup[at]
        side, step, each = arrays.work.sides[side_at(match, lineup, at)], steps[at], 1 / (match.sides - 1)
        step.result, step.expected = result_of(match, own), 0.5 + each * side.published_lean
        step.offset, step.weight = side.context - each * (context - side.context), weight
        step.by_heroes = side.heroes - each * (heroes - side.heroes)
        _open_step(arrays, match, own, arrays.work.seats[at], side, step, worth)
    learn(arrays, match, lineup, weight)
    for at in range(match.participants):
        own = lineup[at]
        player = players[own.player]
        strength = true_skill(player, ladder) + ladder.origin
        note_usual(arrays.work.usual[0], player, strength, now, 1 / match.participants)
    keep_usual(ladder, arrays.work, match, weight)
    for at in range(match.participants):
        own = lineup[at]
        player = players[own.player]
        player.aim = aim_of(player, true_skill(player, ladder) + ladder.origin, ladder, worth, now)
        pay(player, player.aim + ladder.centre, steps[at])
        _close_step(arrays.settings[0], ladder, players, match, own, steps[at])
    return weight


@inlined
def _open_step(arrays: Arrays, match: Row, own: Row, seat: Row, side: Row, step: Row, worth: Worth) -> None:
    """All that reads the player as they were before the match."""
    settings, ladder = arrays.settings[0], arrays.ladder[0]
    player = arrays.players.rows[own.player]
    if player.clock == NEVER:
        target = ladder.centre + aim_of(player, player.skill + ladder.origin, ladder, worth, match.played_at)
        if math.isnan(player.seed):
            player.rating = first_rating(target, player, ladder, worth)
        elif ladder.matches:
            player.lift = player.seed - target
        player.deviation = math.sqrt(seat.variance)
    note_stand(step.before, player, settings)
    step.player, step.importance = own.player, match.importance
    player.form *= halved(days_since(player.clock, match.played_at), settings.form_half_life)
    price_result(settings, match, own, player, seat, side, step)
    player.form += step.weight * (step.result - 0.5 - side.lean / (match.sides - 1))
    own.offset, own.expected, own.weight = step.offset, step.expected, seat.weight
    own.swap = round(side.swap / layouts.SWAP_UNIT)


@inlined
def _close_step(settings: Row, ladder: Row, players: Rows, match: Row, own: Row, step: Row) -> None:
    player, outcome = players[own.player], outcome_of(match, own)
    note_pause(ladder, player, match.played_at)
    if player.first_played == NEVER:
        player.first_played = match.played_at
    player.clock = max(player.clock, match.played_at)
    player.results += step.result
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
    if step.placement == step.placement_of:
        player.peak = np.fmax(player.peak, player.rating)
    note_stand(step.after, player, settings)


@inlined
def _packed(value: float, unit: float) -> float:
    return min(value / unit + 0.5, 65_535)


@inlined
def _write_ledger(player: Row, own: Row, step: Row) -> None:
    before, after = step.before, step.after
    player.played_since_solve = True
    if after.settled:
        player.kept_peak = np.fmax(player.kept_peak, player.rating)
    own.rating_before, own.rating_after, own.for_result = before.rating, after.rating, step.for_result
    own.skill, own.skill_after, own.by_heroes = before.skill, after.skill, step.by_heroes
    own.peak, own.granted_floor = before.peak, before.granted_floor
    own.deviation = _packed(before.deviation, layouts.DEVIATION_UNIT)
    own.deviation_after = _packed(after.deviation, layouts.DEVIATION_UNIT)
    own.gain = _packed(step.gain, layouts.GAIN_UNIT)
    own.placement, own.placement_of = min(step.placement, 65_535), min(step.placement_of, 65_535)
