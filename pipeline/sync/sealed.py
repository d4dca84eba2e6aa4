"""Which rows of a file are matches that the ladder has sealed. Only the archive still has their ids."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.matches.intake import fingerprints
from ladderline.pipeline.ladder.matches.stored import stored_history
from ladderline.pipeline.ladder.sealing.seal import Page
from ladderline.pipeline.rating.layouts import CORRECTED
from ladderline.schemas.errors import InputError


def sealed_rows(history: History, pages: Iterable[Page]) -> NDArray[np.bool_]:
    """Raises InputError for a row with a sealed match's id and another time, since it might count twice."""
    is_sealed, versions = np.zeros(len(history), np.bool_), fingerprints(history)
    places = {match_id: place for place, match_id in enumerate(history.match_id)}
    edited = {
        key: place
        for place, key in enumerate(zip(history.played_at.tolist(), versions.tolist(), strict=True))
    }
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
        # `publish --sync` keeps the id that was made from a row's old text.
        corrected = stored_history(part, rows[is_corrected])
        keys = zip(corrected.played_at.tolist(), fingerprints(corrected).tolist(), strict=True)
        is_sealed[[edited[key] for key in keys if key in edited]] = True
    return is_sealed
