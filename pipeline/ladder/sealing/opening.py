"""What a ladder keeps in place of its sealed matches. Its size follows the players, and not the matches."""

import numpy as np

from ladderline.pipeline.history import DAY, starts_of
from ladderline.pipeline.insight.metrics import tallies_of
from ladderline.pipeline.ladder.corrections.replay import WITHOUT_PLAYERS, Replay
from ladderline.pipeline.ladder.standings.changes import steps_of_ledger
from ladderline.pipeline.ladder.state.documents import CAREER_POINT, OPENING_PLAYER
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import rating_order
from ladderline.pipeline.rating.layouts import NO_FLOOR, PLAYED_BYTES, STAND
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import Rows, bytes_of, take

MOST_POINTS = 32  # of one player's sealed matches. They lie evenly, 1, 2, 4 or 8… matches apart.


def opening_after(ladder: Ladder, count: int, adjustments: int) -> dict[str, Rows]:
    """What the OPENING_TABLES would hold with `count` more matches sealed, and so many `adjustments`."""
    replay = Replay(ladder, len(ladder.state.matches))
    replay.advance(ladder, count)
    state, had = replay.state, ladder.tables["opening_players"].rows
    tables = {f"opening_{name}": getattr(state, name).rows.copy() for name in WITHOUT_PLAYERS}
    tables["opening_pairs"] = state.pairs.rows.compress(state.pairs.rows["expires"] >= state.clock // DAY)

    players = tables["opening_players"] = np.zeros(len(state.players), OPENING_PLAYER)
    players["granted_floor"], players[: len(had)] = NO_FLOOR, had
    players["played"] = bytes_of(state.players.rows)[:, :PLAYED_BYTES]
    changes = ladder.adjustments.rows[:adjustments]
    players["granted_floor"][changes["player"]] = changes["granted_floor_after"]  # each player's last holds
    matches = take(ladder.state.matches.rows, rating_order(ladder)[:count])
    players["tally"] = tallies_of(ladder.state, matches, int(state.ladder.rows["season"][0]), had["tally"])
    tables["career_points"] = _thinned_careers(ladder, matches, players)
    return tables


def _thinned_careers(ladder: Ladder, matches: Rows, players: Rows) -> Rows:
    """Adds points from these matches, thins each player's out, and updates their OPENING_PLAYER row."""
    appearances, seats = ladder.state.appearances.rows, lineups_of(matches)
    seats = seats[~np.isnan(appearances["rating_before"][seats])]
    seats = seats[np.argsort(appearances["player"][seats], kind="stable")]
    owners = appearances["player"][seats]
    counts = np.bincount(owners, minlength=len(players))
    numbers = np.arange(len(seats)) - starts_of(counts)[owners] + players["rated"][owners]
    players["rated"] += counts
    strides = 2 ** np.ceil(np.log2(np.maximum(players["rated"] / MOST_POINTS, 1))).astype(np.int64)

    is_chosen = numbers % strides[owners] == 0
    own = take(appearances, seats[is_chosen])
    new = career_points(own, take(ladder.state.matches.rows, own["match"]))
    new["number"] = numbers[is_chosen]
    points = np.concatenate([ladder.tables["career_points"].rows, new])
    owners = np.concatenate([np.arange(len(players)).repeat(players["points"]), owners[is_chosen]])
    chosen = np.flatnonzero(points["number"] % strides[owners] == 0)
    players["points"] = np.bincount(owners[chosen], minlength=len(players))
    players["first_point"] = starts_of(players["points"])[:-1]
    return take(points, chosen[np.argsort(owners[chosen], kind="stable")])


def career_points(appearances: Rows, matches: Rows) -> Rows:
    """An unnumbered CAREER_POINT for each rated appearance, given its match."""
    points, stands = np.zeros(len(appearances), CAREER_POINT), steps_of_ledger(appearances, matches)["before"]
    points["played_at"] = matches["played_at"]
    for field in STAND.names or ():
        points[field] = stands[field]
    return points
