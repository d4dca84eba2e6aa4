"""Reads a ladder's stored history back as matches and commands."""

from datetime import datetime

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.changes import as_given
from ladderline.pipeline.ladder.ladder import Ladder, read_audit
from ladderline.pipeline.ladder.replay import replay
from ladderline.pipeline.rating.tables import take


class AuditEntry(Struct):
    """A command that was applied, with its players under the ids that they have now."""

    sent_at: datetime
    type: str
    command_id: str
    reason: str | None
    players: list[str]
    match_ids: list[str]
    moved: int


def audit_entries(ladder: Ladder) -> list[AuditEntry]:
    """Oldest first. Needs the tables `audit` and `players`."""
    ids = ladder.roster.ids
    return [
        AuditEntry(
            r.sent_at, r.type, r.command_id, r.reason, [ids[n] for n in r.players], r.match_ids, r.moved
        )
        for r in read_audit(ladder.audit.rows)
    ]


def mend(copy: Ladder) -> None:
    """For a copy loaded while its rater wrote, whose players may be newer than its history.

    Skills, counts and context become those of the history. Scores, which solves have moved, stay as read.
    """
    players = copy.state.players.rows
    kept = {field: players[field].copy() for field in ("rating", "curvature")}
    replay(copy)
    for field, values in kept.items():
        players[field] = values


def stored_history(ladder: Ladder, rows: NDArray[np.int64]) -> History:
    """What the matches say now: as corrected, and between the accounts that they count for."""
    state, roster, notes = ladder.state, ladder.roster, ladder.notes
    matches = take(state.matches.rows, rows)
    a, b = take(state.appearances.rows, 2 * rows), take(state.appearances.rows, 2 * rows + 1)
    score_a, score_b, result = as_given(a["points"]), as_given(b["points"]), a["half_points"] / 2
    # Scores are stored to seven digits, which may make a narrow win look like a draw.
    blurred = (score_a == score_b) & (result != 0.5)

    def texts(names: list[str], numbers: NDArray[np.integer]) -> list[str]:
        return list(map(names.__getitem__, numbers.tolist()))

    races = ["", *notes.races]
    return History.of_duels(
        match_id=ladder.match_ids.take(rows),
        played_at=matches["played_at"].copy(),
        player_a=texts(roster.ids, a["player"]),
        player_b=texts(roster.ids, b["player"]),
        score_a=np.where(blurred, result, score_a),
        score_b=np.where(blurred, 1 - result, score_b),
        name_a=texts(roster.names, a["player"]),
        name_b=texts(roster.names, b["player"]),
        race_a=texts(races, a["race"]),
        race_b=texts(races, b["race"]),
        map=texts(["", *notes.maps], matches["map"]),
        format=texts(["", *notes.formats], matches["format"]),
        advantage=a["advantage"].astype(np.int8) - b["advantage"].astype(np.int8),
        importance=as_given(matches["importance"]),
    )
