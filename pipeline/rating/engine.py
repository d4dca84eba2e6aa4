"""Rates stored matches, one after another. Files, topics and replays all come through here."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.history import starts_of
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.forecast import size_up
from ladderline.pipeline.rating.learning import compare_sides, learn
from ladderline.pipeline.rating.lineups import DRAW, LOSS, WIN, lineup_of, outcome_of, result_of
from ladderline.pipeline.rating.rematch import rematch_weight
from ladderline.pipeline.rating.score import live_step
from ladderline.pipeline.rating.state import Arrays, State
from ladderline.pipeline.rating.statistics import learn_forms
from ladderline.pipeline.rating.tables import Row, Rows, touch
from ladderline.pipeline.rating.units import NEVER, days_since, halved, logistic

_CHUNK = 8_192  # appearances between checks that the tables have room


class Record(NamedTuple):
    """A history as it is stored."""

    matches: Rows
    appearances: Rows
    stats: Rows


def record_of(state: State) -> Record:
    return Record(state.matches.rows, state.appearances.rows, state.stats.rows)


def chunks(state: State, record: Record, rows: NDArray[np.int64]) -> Iterator[tuple[Arrays, slice, slice]]:
    """Cuts `rows` up. Gives arrays with room for each piece, and its place among them and their players."""
    starts, stats = starts_of(record.matches["participants"][rows]), starts_of(record.matches["stats"][rows])
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], _CHUNK)).tolist()
    for start, stop in pairwise([*cuts, len(rows)]):
        seats = slice(int(starts[start]), int(starts[stop]))
        arrays = state.arrays(stop - start, seats.stop - seats.start, int(stats[stop] - stats[start]))
        yield arrays, slice(start, stop), seats


def rate(state: State, rows: NDArray[np.int64]) -> Rows:
    """Rates counted matches, writes their ledger, and returns a STEP for each of their appearances."""
    record = record_of(state)
    steps = np.empty(record.matches["participants"][rows].sum(dtype=np.int64), layouts.STEP)
    for arrays, chunk, seats in chunks(state, record, rows):
        rate_rows(arrays, record, rows[chunk], steps[seats], True)
    return steps


def rate_again(state: State, rows: NDArray[np.int64], record: Record | None = None) -> None:
    """As `rate`, for a replay: the ledger keeps what happened the first time."""
    record = record or record_of(state)
    for arrays, chunk, seats in chunks(state, record, rows):
        rate_rows(arrays, record, rows[chunk], np.empty(seats.stop - seats.start, layouts.STEP), False)


@kernel
def rate_rows(
    arrays: Arrays, record: Record, rows: NDArray[np.int64], steps: Rows, write_ledger: bool
) -> None:
    done = 0
    for row in rows:
        match = record.matches[row]
        lineup, theirs = lineup_of(match, record.appearances), steps[done : done + match.participants]
        _rate_match(
            arrays, match, lineup, record.stats[match.first_stat : match.first_stat + match.stats], theirs
        )
        done += match.participants
        if write_ledger:
            for at, own in enumerate(lineup):
                _record(arrays, own, theirs[at])


@inlined
def _rate_match(arrays: Arrays, match: Row, lineup: Rows, stats: Rows, steps: Rows) -> None:
    """The steps are filled with what the match did to each of its players."""
    ladder, work, players = arrays.ladder.rows[0], arrays.work, arrays.players.rows
    ladder.clock = max(ladder.clock, match.played_at)
    touch(arrays.ladder, 0)
    size_up(arrays, match, lineup, players[:0])
    weight = rematch_weight(arrays, match, lineup)
    compare_sides(arrays, match, lineup, weight)
    match.weight, match.season = weight, ladder.season

    context = rating = 0.0
    for number in range(match.sides):
        side = work.sides[number]
        context += side.context
        rating += players[lineup[side.first].player].rating
    for at, own in enumerate(lineup):
        side, step, each = work.sides[own.side], steps[at], 1 / (match.sides - 1)
        step.result, step.expected = result_of(match, own), 0.5 + each * side.published_lean
        step.offset = side.context - each * (context - side.context)
        lead = players[lineup[side.first].player].rating
        step.score_expected = logistic(lead - each * (rating - lead) + step.offset)
        own.offset, own.expected, own.weight = step.offset, step.expected, work.seats[at].weight
    # The score goes first, since its gain reads the deviation from before the match.
    for at, own in enumerate(lineup):
        surprise = weight * (steps[at].result - 0.5 - work.sides[own.side].lean / (match.sides - 1))
        _move_score(arrays, match, own, steps[at], weight, surprise)
    learn(arrays, match, lineup, weight)
    if arrays.settings[0].statistics:
        learn_forms(arrays, lineup, stats, weight)
    for at, own in enumerate(lineup):
        _count(arrays, match, own, steps[at])


@inlined
def _move_score(
    arrays: Arrays, match: Row, appearance: Row, step: Row, weight: float, surprise: float
) -> None:
    settings, player = arrays.settings[0], arrays.players.rows[appearance.player]
    step.skill_before, step.deviation_before = player.skill, player.deviation
    step.rating_before, step.floor, step.weight = player.rating, player.floor, weight
    days = days_since(player.clock, match.played_at)
    player.form *= halved(days, settings.form_half_life)
    player.curvature *= halved(days, settings.score_half_life)
    step.gain = live_step(player, settings, step.result, step.score_expected, weight * match.importance)
    player.form += surprise


@inlined
def _count(arrays: Arrays, match: Row, appearance: Row, step: Row) -> None:
    player = arrays.players.rows[appearance.player]
    if player.first_played == NEVER:
        player.first_played = match.played_at
    player.clock = max(player.clock, match.played_at)
    player.matches += 1
    player.season_matches += 1
    outcome = outcome_of(match, appearance)
    player.wins += outcome == WIN
    player.draws += outcome == DRAW
    player.losses += outcome == LOSS
    player.bot = appearance.bot
    if appearance.race:
        player.race = appearance.race
    touch(arrays.players, appearance.player)
    step.skill_after, step.deviation_after, step.rating_after = player.skill, player.deviation, player.rating


@inlined
def _record(arrays: Arrays, appearance: Row, step: Row) -> None:
    player = arrays.players.rows[appearance.player]
    player.played_since_solve = True
    player.won_since_solve |= step.result > 0.5
    appearance.rating_before, appearance.rating_after = step.rating_before, step.rating_after
    appearance.skill, appearance.floor = step.skill_before, step.floor
    appearance.deviation = min(step.deviation_before / layouts.DEVIATION_UNIT + 0.5, 65_535)
    appearance.gain = min(step.gain / layouts.GAIN_UNIT + 0.5, 65_535)
