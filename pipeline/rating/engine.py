"""Rates stored matches, one after another. Files, topics and replays all come through here."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.context import total
from ladderline.pipeline.rating.forecast import forecast, learn
from ladderline.pipeline.rating.rematch import rematch_weight
from ladderline.pipeline.rating.score import live_step
from ladderline.pipeline.rating.state import Arrays, State
from ladderline.pipeline.rating.tables import Row, Rows, touch
from ladderline.pipeline.rating.units import NEVER, days_since, halved, logistic

CHUNK = 4_096  # matches between checks that the tables have room


def rate(state: State, rows: NDArray[np.int64]) -> Rows:
    """Rates counted matches for the first time, writes their ledger, and returns two STEPs for each."""
    steps = np.empty((len(rows), 2), layouts.STEP)
    for start in range(0, len(rows), CHUNK):
        chunk = slice(start, start + CHUNK)
        _rate_chunk(state, rows[chunk], steps[chunk], write_ledger=True)
    return steps


def rate_again(state: State, rows: NDArray[np.int64]) -> None:
    """As `rate`, for a replay: the ledger keeps what happened the first time."""
    steps = np.empty((min(len(rows), CHUNK), 2), layouts.STEP)
    for start in range(0, len(rows), CHUNK):
        _rate_chunk(state, rows[start : start + CHUNK], steps, write_ledger=False)


def _rate_chunk(state: State, rows: NDArray[np.int64], steps: Rows, *, write_ledger: bool) -> None:
    _rate_rows(state.arrays(len(rows)), state.matches.rows, state.appearances.rows, rows, steps, write_ledger)


@kernel
def _rate_rows(
    arrays: Arrays, matches: Rows, appearances: Rows, rows: NDArray[np.int64], steps: Rows, write_ledger: bool
) -> None:
    for at, row in enumerate(rows):
        a, b = appearances[2 * row], appearances[2 * row + 1]
        rate_match(arrays, matches[row], a, b, steps[at, 0], steps[at, 1])
        if write_ledger:
            _record(arrays, a, steps[at, 0])
            _record(arrays, b, steps[at, 1])


@inlined
def rate_match(arrays: Arrays, match: Row, a: Row, b: Row, step_a: Row, step_b: Row) -> None:
    """`a` and `b` are the match's appearances. The steps are filled with what it did to each."""
    settings, ladder, now = arrays.settings[0], arrays.ladder.rows[0], match.played_at
    ladder.clock = max(ladder.clock, now)
    touch(arrays.ladder, 0)
    weight = rematch_weight(arrays.pairs, settings, np.int64(a.player), np.int64(b.player), now, ladder.clock)  # type: ignore[arg-type]
    players = arrays.players.rows
    seen = forecast(arrays, match, a, b, players[a.player], players[b.player])
    offset = total(seen.context)
    surprise = weight * (a.half_points / 2 - 0.5 - seen.lean)
    match.weight, match.offset, match.season = weight, offset, ladder.season

    # The score goes first, since its gain reads the deviation from before the match.
    by_score = logistic(players[a.player].rating - players[b.player].rating + offset)
    step_a.offset, step_a.expected, step_a.score_expected = offset, seen.published, by_score
    step_b.offset, step_b.expected, step_b.score_expected = -offset, 1 - seen.published, 1 - by_score
    _move_score(arrays, match, a, step_a, weight, surprise)
    _move_score(arrays, match, b, step_b, weight, -surprise)
    learn(arrays, match, a, b, seen, weight)
    _count(arrays, match, a, step_a)
    _count(arrays, match, b, step_b)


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
    outcome = appearance.half_points / 2
    step.gain = live_step(player, settings, outcome, step.score_expected, weight * match.importance)
    player.form += surprise


@inlined
def _count(arrays: Arrays, match: Row, appearance: Row, step: Row) -> None:
    player = arrays.players.rows[appearance.player]
    if player.first_played == NEVER:
        player.first_played = match.played_at
    player.clock = max(player.clock, match.played_at)
    player.matches += 1
    player.season_matches += 1
    player.wins += appearance.half_points == 2
    player.draws += appearance.half_points == 1
    player.losses += appearance.half_points == 0
    if appearance.race:
        player.race = appearance.race
    touch(arrays.players, appearance.player)
    appearance.expected = step.expected
    step.skill_after, step.deviation_after, step.rating_after = player.skill, player.deviation, player.rating


@inlined
def _record(arrays: Arrays, appearance: Row, step: Row) -> None:
    player = arrays.players.rows[appearance.player]
    player.played_since_solve = True
    player.won_since_solve |= appearance.half_points == 2
    appearance.rating_before, appearance.rating_after = step.rating_before, step.rating_after
    appearance.skill, appearance.floor = step.skill_before, step.floor
    appearance.deviation = min(step.deviation_before / layouts.DEVIATION_UNIT + 0.5, 65_535)
    appearance.gain = min(step.gain / layouts.GAIN_UNIT + 0.5, 65_535)
