"""The metrics that need a player's history: performance, clutch, variety of opponents, activity and flags."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.history import DAY
from ladderline.pipeline.insight import flags
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.lineups import lineup_of, result_of
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import Row, Rows
from ladderline.pipeline.rating.units import NEVER, days_since, halved

_FULL_VARIETY = math.log(20)  # the entropy at which activity counts in full

# What some matches add up to for one player.
TALLY = np.dtype(
    [
        ("clock", "i8"),  # the time that the next four have faded to
        ("weight", "f8"),
        ("surprise", "f8"),
        ("stakes", "f8"),
        ("stakes_won", "f8"),
        ("excess", "f8"),  # Σ(y − p), unfaded
        ("variance", "f8"),  # Σp(1 − p)
        ("effort", "f8"),
        ("entropy", "f8"),  # of this season's opponents
        ("season", "i4"),  # the one that is meant
        ("matches", "i4"),
        ("important", "i4"),
        ("season_matches", "i4"),
        ("day", "i4"),
        ("matches_that_day", "i4"),
    ]
)
_NO_TALLIES = np.zeros(0, TALLY)


class Metrics(NamedTuple):
    """A value for each player. The names are those of the fields in a player's row."""

    poe: NDArray[np.float64]
    clutch: NDArray[np.float64]
    entropy: NDArray[np.float64]
    activity_points: NDArray[np.float64]
    farming: NDArray[np.bool_]
    smurf: NDArray[np.bool_]


def measure(state: State, sealed: Rows = _NO_TALLIES) -> Metrics:
    """From the tallies of the `sealed` matches, and the counted matches since. Changes nothing."""
    tallies = tallies_of(state, state.matches.rows, int(state.ladder.rows["season"][0]), sealed)
    entropy = tallies["entropy"].copy()
    variety = np.minimum(1, entropy / _FULL_VARIETY) ** 2
    faded = 0.5 ** ((state.latest - tallies["clock"]) / (DAY * state.settings.score_half_life))
    clutch = 100 * (faded * tallies["stakes_won"] + 2) / (faded * tallies["stakes"] + 4)
    return Metrics(
        poe=tallies["surprise"] / np.maximum(tallies["weight"], 1),
        clutch=np.where(tallies["important"] > 0, clutch, np.nan),
        entropy=entropy,
        activity_points=150 * np.log1p(variety * tallies["effort"]),
        farming=flags.farming(tallies["season_matches"], entropy),
        smurf=flags.smurf(
            state.players.rows,
            state.ladder.rows[0],
            tallies["matches"],
            tallies["excess"],
            tallies["variance"],
        ),
    )


def tallies_of(state: State, matches: Rows, season: int, earlier: Rows) -> Rows:
    """A TALLY for each player: the `earlier` ones, with these of the state's matches in order of time."""
    tallies, appearances = np.zeros(len(state.players), TALLY), state.appearances.rows
    tallies["clock"], tallies[: len(earlier)] = NEVER, earlier
    for field in ("effort", "entropy", "season_matches", "day", "matches_that_day"):
        tallies[field][tallies["season"] != season] = 0
    tallies["season"], had = season, tallies["season_matches"].astype(np.int64)
    order = np.argsort(matches["played_at"], kind="stable")
    _tally(matches, appearances, order, season, state.settings.score_half_life, tallies)
    counts = tallies["season_matches"] - had
    meetings, places = np.empty(counts.sum(), np.int32), np.cumsum(counts) - counts
    _list_meetings(matches, appearances, season, places, meetings)
    times, met = np.zeros((2, len(tallies) + 1), np.int32)
    _count_opponents(state.matches.rows, appearances, meetings, places, times, met, tallies)
    return tallies


@kernel
def _tally(
    matches: Rows,
    appearances: Rows,
    order: NDArray[np.intp],
    season: int,
    half_life: float,
    tallies: Rows,
) -> None:
    for row in order:
        match = matches[row]
        if not match.status & UNCOUNTED:
            for at in range(match.first, match.first + match.participants):
                own = appearances[at]
                _add_result(tallies[own.player], match, own, half_life)
                if match.season == season:
                    _add_activity(tallies[own.player], match, own)


@inlined
def _add_result(tally: Row, match: Row, own: Row, half_life: float) -> None:
    kept = halved(days_since(tally.clock, match.played_at), half_life)
    outcome, expected = result_of(match, own), np.float64(own.expected)
    stakes = match.importance if match.importance > 1 else 0.0
    tally.clock = match.played_at
    tally.weight = kept * tally.weight + 1
    tally.surprise = kept * tally.surprise + outcome - expected
    tally.stakes = kept * tally.stakes + stakes
    tally.stakes_won = kept * tally.stakes_won + stakes * outcome
    tally.excess += outcome - expected
    tally.variance += expected * (1 - expected)
    tally.matches += 1
    tally.important += stakes > 0


@inlined
def _add_activity(tally: Row, match: Row, own: Row) -> None:
    day, expected = match.played_at // DAY, np.float64(own.expected)
    if tally.day != day:
        tally.day, tally.matches_that_day = day, 0
    tally.effort += 4 * expected * (1 - expected) * match.importance / (1 + 0.2 * tally.matches_that_day)
    tally.matches_that_day += 1
    tally.season_matches += 1


@kernel
def _list_meetings(
    matches: Rows, appearances: Rows, season: int, places: NDArray[np.int64], meetings: NDArray[np.int32]
) -> None:
    """Writes each player's matches of the season from their place on, and leaves the places at their ends.

    A duel is written as the opponent, which spares reading it again. Any other is ~ their own appearance.
    """
    for match in matches:
        if match.season == season and not match.status & UNCOUNTED:
            for at in range(match.first, match.first + match.participants):
                player, is_duel = appearances[at].player, match.participants == 2
                meetings[places[player]] = appearances[2 * match.first + 1 - at].player if is_duel else ~at
                places[player] += 1


@inlined
def _meet(opponent: int, times: NDArray[np.int32], met: NDArray[np.int32], distinct: int) -> int:
    met[distinct] = opponent
    times[opponent] += 1
    return distinct + (times[opponent] == 1)  # type: ignore[no-any-return]


@kernel
def _count_opponents(
    matches: Rows,
    appearances: Rows,
    meetings: NDArray[np.int32],
    ends: NDArray[np.int64],
    times: NDArray[np.int32],
    met: NDArray[np.int32],
    tallies: Rows,
) -> None:
    """One player at a time, so that memory does not grow with the pairs who have met."""
    end = 0
    for player in range(len(tallies)):
        start, end, distinct, total, repetition = end, ends[player], 0, 0, 0.0
        for at in range(start, end):
            if meetings[at] >= 0:
                distinct = _meet(meetings[at], times, met, distinct)
                continue
            own = appearances[~meetings[at]]
            for other in lineup_of(matches[own.match], appearances):
                if other.side != own.side:
                    distinct = _meet(other.player, times, met, distinct)
        for opponent in met[:distinct]:
            total += times[opponent]
            if times[opponent] > 1:
                repetition += times[opponent] * math.log(times[opponent])
            times[opponent] = 0
        if distinct > 1:
            # Sealed matches no longer say who was met. The greater variety stands, so sealing flags no one.
            tallies[player].entropy = max(tallies[player].entropy, math.log(total) - repetition / total)
