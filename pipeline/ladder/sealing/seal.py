"""Which matches can be sealed, and what a `seal` record does. None of it reads the archive."""

from collections.abc import Iterable
from hashlib import sha256

import msgspec
import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import spans
from ladderline.pipeline.ladder.corrections.replay import pages
from ladderline.pipeline.ladder.sealing.dropping import drop_oldest
from ladderline.pipeline.ladder.state.documents import Segment
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import rating_order
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import take
from ladderline.schemas.events import Seal

# What was sent, or set by a command. Nothing that is worked out is here, since processors may differ in it.
_OF_MATCH = ("played_at", "importance", "map", "format", "stats", "status", "participants", "unscored")
_OF_APPEARANCE = (
    *("player", "listed_as", "side", "rank", "half_points", "points"),
    *("race", "role", "party", "share", "advantage", "left", "bot"),
)

Page = tuple[Ladder, NDArray[np.int64]]  # a ladder, and the rows of some of its matches


def _sent_times(ladder: Ladder) -> NDArray[np.int64]:
    """Each match's time, or the later one that a retry of it would have."""
    times, backdated = ladder.state.matches.rows["played_at"].copy(), ladder.notes.backdated
    for row, time in zip(ladder.match_ids.find(list(backdated)).tolist(), backdated.values(), strict=True):
        times[row] = max(times[row], time)
    return times


def sealable(ladder: Ladder, cut: int) -> NDArray[np.int64]:
    """The rows of the longest run from the first match, in rating order, that is all dated before the cut."""
    order = rating_order(ladder)
    return order[: np.append(_sent_times(ladder)[order] >= cut, True).argmax()]


def earliest_cut(ladder: Ladder, rows: NDArray[np.int64]) -> int:
    """The earliest cut that would refuse a retry of every match in `rows`."""
    return int(_sent_times(ladder)[rows].max()) + 1


def pages_of(ladder: Ladder, rows: NDArray[np.int64]) -> Iterable[Page]:
    return ((ladder, page) for page, _ in pages(ladder, rows))


def digest_of(parts: Iterable[Page]) -> str:
    """A hash of what the matches say. It is the same whether they come from a ladder or from its archive."""
    digest = sha256()
    for ladder, rows in parts:
        state, matches = ladder.state, take(ladder.state.matches.rows, rows)
        seats = take(state.appearances.rows, lineups_of(matches))
        stats = take(state.stats.rows, spans(matches["first_stat"], matches["stats"]))
        digest.update(msgspec.json.encode(ladder.match_ids.take(rows)))
        for table, fields in (
            (matches, _OF_MATCH),
            (seats, _OF_APPEARANCE),
            (stats, ("seat", "name", "value")),
        ):
            for field in fields:
                digest.update(np.nan_to_num(table[field], nan=np.inf).tobytes())  # NaN has many spellings
    return digest.hexdigest()


def apply_seal(ladder: Ladder, seal: Seal) -> None:
    """Drops the matches that the seal's file holds, if they are the ladder's oldest and have not changed.

    Otherwise a command has overtaken the seal, or it is a repeat, and nothing is dropped.
    """
    rows, notes = sealable(ladder, seal.before)[: seal.matches], ladder.notes
    is_next = (seal.epoch, seal.first, seal.matches) == (
        ladder.progress.epoch,
        notes.sealed_matches,
        len(rows),
    )
    if not is_next or digest_of(pages_of(ladder, rows)) != seal.digest:
        return
    drop_oldest(ladder, len(rows))
    notes.sealed.append(Segment(seal.file, seal.sha256, len(rows), max(seal.before, notes.cut)))
    # The cut now refuses any retry that is dated before it.
    notes.backdated = {match_id: time for match_id, time in notes.backdated.items() if time >= notes.cut}
    progress, notes.snapshot_after = ladder.progress, ladder.progress.offset
    progress.revision, progress.solve_id = progress.revision + 1, None  # a solve names matches by their rows
    progress.unsolved &= len(ladder.state.matches) > 0
