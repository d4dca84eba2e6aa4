"""Reads a ladder's stored matches back as a history."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History, Stats, spans, starts_of
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.layouts import SHARE_UNIT, UNRATED
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import take

_PARTIES = ["", *map(str, range(1, 256))]


def as_given(stored: NDArray[np.float32]) -> NDArray[np.float64]:
    """Numbers stored at single precision, as their shortest decimals: 0.1, and not 0.10000000149."""
    if (stored == 1).all():
        return np.ones(len(stored))
    distinct, places = np.unique(stored, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[places]


def stored_history(ladder: Ladder, rows: NDArray[np.int64]) -> History:
    """What the matches say now: as corrected, and between the accounts that they count for."""
    state, roster, notes = ladder.state, ladder.roster, ladder.notes
    matches = take(state.matches.rows, rows)
    seats, stats = take(state.appearances.rows, lineups_of(matches)), None
    if matches["stats"].any():
        stored = take(state.stats.rows, spans(matches["first_stat"], matches["stats"]))
        owners = np.repeat(starts_of(matches["participants"])[:-1], matches["stats"]) + stored["seat"]
        stored, owners = stored[stored["name"] > 0], owners[stored["name"] > 0]
        counts = np.bincount(owners, minlength=len(seats)).astype(np.uint8)
        stats = Stats(counts, _texts(["", *notes.stats], stored["name"]), as_given(stored["value"]))
    score = np.where(matches["unscored"].repeat(matches["participants"]), np.nan, as_given(seats["points"]))
    # Scores are stored to seven digits, which may make a narrow win in a duel look like a draw.
    duels = np.flatnonzero(np.repeat(matches["participants"] == 2, matches["participants"])).reshape(-1, 2)
    a, b = duels.T
    blurred = (score[a] == score[b]) & (seats["rank"][a] != seats["rank"][b])
    score[duels[blurred & ((score[a] % 1 != 0) | (np.abs(score[a]) >= 2**24))]] = np.nan
    return History.of_columns(
        ladder.match_ids.take(rows),
        matches["played_at"].copy(),
        matches["participants"],
        _texts(roster.ids, seats["player"]),
        seats["side"],
        rank=seats["rank"],
        score=score,
        advantage=seats["advantage"],
        share=seats["share"] / round(1 / SHARE_UNIT),
        left=seats["left"],
        bot=seats["bot"],
        name=_texts(roster.names, seats["player"]),
        race=_texts(["", *notes.races], seats["race"]),
        role=_texts(["", *notes.roles], seats["role"]),
        group=_texts(["", *notes.groups], state.players.rows["group"][seats["player"]]),
        party=_texts(_PARTIES, seats["party"]),
        stats=stats,
        map=_texts(["", *notes.maps], matches["map"]),
        format=_texts(["", *notes.formats], matches["format"]),
        importance=as_given(matches["importance"]),
        rated=matches["status"] & UNRATED == 0,
    )


def _texts(names: list[str], numbers: NDArray[np.integer]) -> list[str]:
    return list(map(names.__getitem__, numbers.tolist()))
