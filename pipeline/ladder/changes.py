"""The messages for `rating-changes`. Each takes the ladder's next sequence number."""

from datetime import datetime
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import Played
from ladderline.pipeline.ladder.standings import below_floor, or_null, positions, positions_of
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import Rows, take
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.messages import SCHEMA_VERSION, PlayerChange, RatingChange, Why
from ladderline.schemas.model import ModelSettings

PLAYERS_A_MESSAGE = 250  # keeps a message under Kafka's default size even with the longest ids


class Before(NamedTuple):
    """Some players, as they stood before a solve or a command."""

    players: NDArray[np.int64]
    rows: Rows
    settings: ModelSettings


def note_before(ladder: Ladder, players: NDArray[np.int64] | list[int] | None = None) -> Before:
    """Of `players`, or of everyone."""
    numbers = np.arange(len(ladder.state.players)) if players is None else np.asarray(players, np.int64)
    return Before(numbers, take(ladder.state.players.rows, numbers), ladder.settings)


def _message(
    ladder: Ladder,
    cause: str,
    players: list[PlayerChange],
    match_id: str | None = None,
    played_at: datetime | None = None,
    command_id: str | None = None,
) -> RatingChange:
    progress = ladder.progress
    progress.sequence += 1
    return RatingChange(
        SCHEMA_VERSION,
        ladder.name,
        progress.epoch,
        progress.sequence,
        cause,
        match_id,
        played_at,
        command_id,
        players,
    )


def match_changes(ladder: Ladder, played: Played) -> list[RatingChange]:
    """One for each match rated, and an empty one for each that is unrated, or was voided in advance."""
    matches = take(ladder.state.matches.rows, played.rows)
    counted = played.rows[matches["status"] & layouts.UNCOUNTED == 0]
    sides = iter(_player_changes(ladder, counted, played.steps.reshape(-1)))
    messages = []
    times = map(to_datetime, matches["played_at"].tolist())
    columns = matches["status"].tolist(), matches["participants"].tolist()
    for match_id, played_at, status, size in zip(played.match_ids, times, *columns, strict=True):
        if not status & layouts.UNCOUNTED:
            messages.append(_message(ladder, "match", list(islice(sides, size)), match_id, played_at))
        elif status & layouts.VOID:
            messages.append(_message(ladder, "void", [], match_id, played_at))
        elif status & layouts.UNCOUNTED == layouts.UNRATED:
            messages.append(_message(ladder, "unrated", [], match_id, played_at))
    return messages


def _player_changes(ladder: Ladder, rows: NDArray[np.int64], steps: Rows) -> list[PlayerChange]:
    matches = take(ladder.state.matches.rows, rows)
    appearances = take(ladder.state.appearances.rows, lineups_of(matches))
    settings, floor = ladder.settings, steps["floor"]
    whys = map(
        Why,
        steps["result"].tolist(),
        steps["expected"].tolist(),
        steps["score_expected"].tolist(),
        (POINTS * steps["offset"] + 0.0).tolist(),
        steps["weight"].tolist(),
        as_given(matches["importance"]).repeat(matches["participants"]).tolist(),
        steps["gain"].tolist(),
        or_null(floor, floor != layouts.NO_FLOOR),
        below_floor(steps["rating_after"], floor).tolist(),
    )
    return list(
        map(
            PlayerChange,
            map(ladder.roster.ids.__getitem__, appearances["player"].tolist()),
            positions(
                settings, steps["rating_before"], floor, steps["skill_before"], steps["deviation_before"]
            ),
            positions(settings, steps["rating_after"], floor, steps["skill_after"], steps["deviation_after"]),
            whys,
        )
    )


def as_given(stored: NDArray[np.float32]) -> NDArray[np.float64]:
    """Numbers stored at single precision, as their shortest decimals: 0.1, and not 0.10000000149."""
    distinct, places = np.unique(stored, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[places]


def moves_since(ladder: Ladder, before: Before, *, named: list[int] | None = None) -> list[PlayerChange]:
    """Who stands elsewhere now, or has other counts. The `named` players are listed in any case."""
    now = take(ladder.state.players.rows, before.players)
    were, are = positions_of(before.rows, before.settings), positions_of(now, ladder.settings)
    forced = np.isin(before.players, named or []) | (now["matches"] != before.rows["matches"])
    ids = map(ladder.roster.ids.__getitem__, before.players.tolist())
    changes = zip(map(PlayerChange, ids, were, are, repeat(None)), forced.tolist(), strict=True)
    return [change for change, listed in changes if listed or change.before != change.after]


def labelled_changes(
    ladder: Ladder, cause: str, moves: list[PlayerChange], command_id: str | None = None
) -> list[RatingChange]:
    """As many messages as the moves need. A command always has one, so that consumers see it."""
    starts = range(0, max(len(moves), command_id is not None), PLAYERS_A_MESSAGE)
    return [
        _message(ladder, cause, moves[at : at + PLAYERS_A_MESSAGE], command_id=command_id) for at in starts
    ]
