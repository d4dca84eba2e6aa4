"""Which rows of a file are matches that the ladder has sealed. Only the archive still has their ids."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.matches.stored import stored_history
from ladderline.pipeline.ladder.sealing.seal import Page
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.layouts import CORRECTED
from ladderline.pipeline.rating.tables import NONE
from ladderline.pipeline.sync.departures import Game, games_in
from ladderline.schemas.errors import InputError


def sealed_rows(ladder: Ladder, history: History, pages: Iterable[Page]) -> NDArray[np.bool_]:
    """Marks the rows of `history` whose matches are among the ladder's sealed `pages`.

    Raises InputError for a row with a sealed match's id and another time, since it might count twice.
    """
    is_sealed, corrected = np.zeros(len(history), np.bool_), Counter[Game]()
    places = {match_id: place for place, match_id in enumerate(history.match_id)}
    for part, rows in pages:
        matches = part.state.matches.rows[rows]
        found = np.array([places.get(match_id, -1) for match_id in part.match_ids.take(rows)])
        is_corrected = matches["status"] & CORRECTED > 0
        for at in found[(found >= 0) & ~is_corrected & (history.played_at[found] != matches["played_at"])]:
            raise InputError(
                f"match_id {history.match_id[at]!r} is that of a sealed match at another time, so nothing "
                "was sent; a sealed match cannot change, and another match needs another id"
            )
        is_sealed[found[found >= 0]] = True
        corrected.update(games_in(ladder, stored_history(part, rows[is_corrected])))
        corrected.subtract(games_in(ladder, history.take(found[is_corrected & (found >= 0)])))
    # `publish --sync` keeps the id that was made from a row's old text, so the new text has an unknown one.
    # Rows are compared by accounts, since a player may have been erased or merged after the correction.
    early = np.flatnonzero(~is_sealed & (history.played_at < ladder.notes.cut))
    unknown = early[ladder.match_ids.find([history.match_id[place] for place in early.tolist()]) == NONE]
    for place, game in zip(unknown.tolist(), games_in(ladder, history.take(unknown)), strict=True):
        is_sealed[place] = corrected[game] > 0
        corrected[game] -= 1
    return is_sealed
