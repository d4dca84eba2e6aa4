"""Stored matches, each from one player's side."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.changes import as_given
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.views.accounts import label_name
from ladderline.pipeline.views.source import Source
from ladderline.schemas.api import Outcome, PlayedMatch, Rival

_OUTCOMES: tuple[Outcome, ...] = ("loss", "draw", "win")
_UNCOUNTED: dict[int, Literal["void", "banned", "self_play"]] = {
    layouts.VOID: "void",
    layouts.BANNED: "banned",
    layouts.SELF_PLAY: "self_play",
}


class Matches(NamedTuple):
    described: list[PlayedMatch]
    rows: Rows  # MATCH
    others: Rows  # the opponents' APPEARANCE


async def read_matches(source: Source, numbers: NDArray[np.int32], own: Rows) -> Matches:
    """The matches of the numbered appearances, whose rows are `own`."""
    at = numbers // 2
    # A match's id starts where that of the match before it ends.
    both = await source.take("matches", np.concatenate([at, np.maximum(at - 1, 0)]))
    matches, starts = both[: len(at)], np.where(at > 0, both["id_end"][len(at) :], 0)
    bounds = list(zip(starts.tolist(), matches["id_end"].tolist(), strict=True))
    match_ids = await source.spans("match_ids", bounds)
    others = await source.take("appearances", numbers ^ 1)
    ids, names = await source.names(others["player"].tolist())
    points, their_points = as_given(own["points"]).tolist(), as_given(others["points"]).tolist()
    notes, described = source.notes, []
    for index, (match, side, other) in enumerate(zip(matches, own, others, strict=True)):
        status, their_race = int(match["status"]), label_name(notes.races, int(other["race"]))
        described.append(
            PlayedMatch(
                match_ids[index].decode(),
                to_datetime(int(match["played_at"])),
                _OUTCOMES[side["half_points"]],
                points[index],
                label_name(notes.races, int(side["race"])),
                bool(side["advantage"]),
                [Rival(ids[index], names[index] or ids[index], their_race, their_points[index])],
                label_name(notes.maps, int(match["map"])),
                label_name(notes.formats, int(match["format"])),
                next((why for bit, why in _UNCOUNTED.items() if status & bit), None),
                bool(status & layouts.CORRECTED),
            )
        )
    return Matches(described, matches, others)
