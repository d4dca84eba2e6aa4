"""The messages for `rating-changes`. Each takes the ladder's next sequence number."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.matches.play import Played
from ladderline.pipeline.ladder.standings.positions import POSITION, position_of, present_steps
from ladderline.pipeline.ladder.standings.rows import Frame, frame_of, positions_of
from ladderline.pipeline.ladder.standings.seasons import final_places
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import results_of
from ladderline.pipeline.rating.rules import Rules
from ladderline.pipeline.rating.tables import Rows, differing, distinct, take, values_of
from ladderline.pipeline.rating.units import to_log_odds, to_points
from ladderline.schemas.messages import SCHEMA_VERSION, Placement, PlayerChange, RatingChange, SeasonEnd, Why

PLAYERS_A_MESSAGE = 250  # keeps a message under Kafka's default size even with the longest ids
_POSITION_FIELDS = len(POSITION.descr)


class Before(NamedTuple):
    """Some players, as they stood before a command."""

    players: NDArray[np.int64]
    rows: Rows
    frame: Frame

    def part(self, chosen: NDArray[np.bool_]) -> "Before":
        return Before(self.players[chosen], take(self.rows, np.flatnonzero(chosen)), self.frame)

    def including(self, ladder: Ladder, players: ArrayLike) -> "Before":
        """Adds any of the `players` who are not yet noted, as they stand now, and sorts all by number."""
        numbers = distinct(self.players, np.asarray(players, np.int64))
        rows = take(ladder.state.players.rows, numbers)
        rows.put(np.searchsorted(numbers, self.players), self.rows)
        return Before(numbers, rows, self.frame)

    def narrowed(self, ladder: Ladder, named: list[int]) -> "Before":
        """Keeps only the players who may stand elsewhere now, and the `named` ones."""
        if self.frame.settings != ladder.settings:
            return self
        chosen = np.isin(self.players, named)
        chosen[differing(self.rows, take(ladder.state.players.rows, self.players))] = True
        return self.part(chosen)


def note_before(ladder: Ladder, players: ArrayLike | None = None) -> Before:
    """Notes where the `players` stand now, or by default everyone, so that a command can tell who moved."""
    numbers = np.arange(len(ladder.state.players)) if players is None else np.asarray(players, np.int64)
    return Before(numbers, take(ladder.state.players.rows, numbers), frame_of(ladder))


def _message(
    ladder: Ladder,
    cause: str,
    players: list[PlayerChange],
    match_id: str | None = None,
    played_at: datetime | None = None,
    command_id: str | None = None,
    season_end: SeasonEnd | None = None,
) -> RatingChange:
    progress = ladder.progress
    progress.sequence += 1
    stamp = SCHEMA_VERSION, ladder.name, progress.epoch, progress.sequence
    return RatingChange(*stamp, cause, match_id, played_at, command_id, players, season_end)


def match_changes(ladder: Ladder, played: Played) -> list[RatingChange]:
    """One for each match rated, and an empty one for each that is unrated, or was voided in advance."""
    players = changes_of_steps(ladder.state.rules, played.steps, ladder.roster.ids.__getitem__)
    messages, told = [], 0
    for match_id, (status, played_at, size) in zip(played.match_ids, played.receipts, strict=True):
        if status < 0:
            continue
        if not status & layouts.UNCOUNTED:
            cause, own = "match", players[told : (told := told + size)]
        elif status & layouts.VOID:
            cause, own = "void", []
        elif status & layouts.UNCOUNTED == layouts.UNRATED:
            cause, own = "unrated", []
        else:
            continue
        messages.append(_message(ladder, cause, own, match_id, to_datetime(played_at)))
    return messages


def changes_of_steps(rules: Rules, steps: Rows, id_of: Callable[[int], str]) -> list[PlayerChange]:
    """What matches did to players: one for each of the STEPs."""
    changes, width = [], _POSITION_FIELDS
    for fields in values_of(present_steps(rules, steps)):
        before, after = position_of(rules, fields[:width]), position_of(rules, fields[width : 2 * width])
        (
            result, expected, offset, weight, importance, gain, below_floor, for_result, catch_up, heroes,
            player, played, of, promoted,
        ) = fields[2 * width :]  # fmt: skip
        stakes = 1.0 if importance == 1 else float(str(np.float32(importance)))
        why = Why(
            result, expected, offset, weight, stakes, gain, before.floor,
            below_floor, for_result, catch_up, heroes,
        )  # fmt: skip
        placement = Placement(played, of) if of else None
        changes.append(PlayerChange(id_of(player), before, after, why, promoted, placement))
    return changes


def widened(stored: Rows) -> Rows:
    """Ratings that were stored in single precision. One that was a whole number of points is so again."""
    whole = to_log_odds(np.rint(to_points(stored.astype(np.float64))))
    return np.where(whole.astype(np.float32) == stored, whole, stored)


def steps_of_ledger(appearances: Rows, matches: Rows) -> Rows:
    """STEPs, at the precision that is stored. `matches` has each appearance's match."""
    steps = np.zeros(len(appearances), layouts.STEP)
    before, after = steps["before"], steps["after"]
    for field in ("player", "for_result", "expected", "offset", "by_heroes", "placement", "placement_of"):
        steps[field] = appearances[field]
    before["rating"] = widened(appearances["rating_before"])
    after["rating"] = widened(appearances["rating_after"])
    for field, unit in (("skill", 1), ("deviation", layouts.DEVIATION_UNIT)):
        before[field], after[field] = unit * appearances[field], unit * appearances[f"{field}_after"]
    before["granted_floor"] = after["granted_floor"] = appearances["granted_floor"]
    before["settled"], after["settled"] = steps["placement"] == 0, steps["placement"] == steps["placement_of"]
    before["peak"] = appearances["peak"]
    after["peak"] = np.where(after["settled"], np.fmax(before["peak"], after["rating"]), before["peak"])
    steps["gain"], steps["weight"] = layouts.GAIN_UNIT * appearances["gain"], matches["weight"]
    steps["result"], steps["importance"] = results_of(appearances, matches["sides"]), matches["importance"]
    return steps


def moves_since(ladder: Ladder, before: Before, *, named: list[int] | None = None) -> list[PlayerChange]:
    """Who stands elsewhere now, or has other counts. The `named` players are listed in any case."""
    now = take(ladder.state.players.rows, before.players)
    were, are = positions_of(before.frame, before.rows), positions_of(frame_of(ladder), now)
    forced = np.isin(before.players, named or []) | (now["matches"] != before.rows["matches"])
    ids = map(ladder.roster.ids.__getitem__, before.players.tolist())
    changes = zip(map(PlayerChange, ids, were, are, repeat(None)), forced.tolist(), strict=True)
    return [change for change, listed in changes if listed or change.before != change.after]


def labelled_changes(
    ladder: Ladder, cause: str, moves: list[PlayerChange], command_id: str | None = None
) -> list[RatingChange]:
    """As many messages as the moves need. A command always has one, so that consumers see it.

    A season's come after those that carry its final standings.
    """
    parts = _season_end(ladder) if cause == "season" else ()
    messages = [_message(ladder, cause, [], command_id=command_id, season_end=part) for part in parts]
    starts = range(0, max(len(moves), command_id is not None and not messages), PLAYERS_A_MESSAGE)
    return messages + [
        _message(ladder, cause, moves[at : at + PLAYERS_A_MESSAGE], command_id=command_id) for at in starts
    ]


def _season_end(ladder: Ladder) -> Iterator[SeasonEnd]:
    """The latest season's, in at least one part."""
    number, ended = len(ladder.notes.seasons), ladder.notes.seasons[-1]
    archived = ladder.final_standings.rows[ended.first_row : ended.first_row + ended.players]
    for at in range(0, max(ended.players, 1), PLAYERS_A_MESSAGE):
        rows = archived[at : at + PLAYERS_A_MESSAGE]
        ids = [ladder.roster.ids[player] for player in rows["player"].tolist()]
        yield SeasonEnd(number, ended.name, ended.players, final_places(ended, rows, ids, at + 1))
