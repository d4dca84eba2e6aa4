"""Finds the matches that are listed twice, once from each side.

Two such rows could also be a game and its rematch, so the whole history decides.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ladderline.pipeline.files.grid import Cells, Mask, counted
from ladderline.pipeline.files.ids import occurrences, side_digests
from ladderline.pipeline.files.refusals import Note, Refusal, Way
from ladderline.pipeline.history import History, Numbers

_NEARLY_ALL = 0.9
_TRIED_ROWS = 1_000
_FEWEST_ROWS = 6  # to go by, where no header speaks of an opponent
_FEWEST_UNSCORED = 40  # to go against ids, where a rematch need only have the same winner to look alike


class Listing(NamedTuple):
    """What a file's headers say of its rows."""

    kind: str  # "opponent" if they say whose view a row gives, "own" for the project's own, or "plain"
    named: bool = False  # whether each row claims to be a match, by an id


def _pairing(history: History) -> tuple[Mask, Mask, Numbers, Mask]:
    """Whether each row has a mirror, which way round it is, and a number for its match.

    Last, whether it could have one: it cannot if its opponent's matches are not listed at all.
    """
    first, last, match = side_digests(history)
    turned = first > last
    _, group = np.unique(match, return_inverse=True)
    opposite = np.bincount(2 * group + turned, minlength=2 * len(history))[2 * group + ~turned]
    return occurrences((2 * group + turned).astype(np.uint64)) < opposite, turned, group, np.isin(last, first)


def _unrepeated(history: History, among: Numbers) -> Numbers:
    """Without the rows whose id came before. None at all if so many did that the ids pair the rows."""
    ids = Cells.of(history.match_id).take(among)
    kept = (occurrences(ids.codes.astype(np.uint64)) == 0) | ~ids.map(bool, bool)
    return among[np.flatnonzero(kept)] if kept.mean() > 0.75 else among[:0]


def find_mirrors(
    history: History,
    among: Numbers,
    listing: Listing,
    wanted: str | None,
    place: Callable[[int], str],
    note: Note,
) -> Numbers:
    """One row of each pair: the same whichever is listed first. `among` are matches of two sides."""
    none, kind = among[:0], listing.kind
    if wanted == "keep":
        return none
    if wanted is None and kind != "opponent":  # nearly every row would have to pair up, so a few can tell
        times = history.played_at[among]
        if _pairing(history.take(among[np.isin(times, times[:_TRIED_ROWS])]))[0].mean() < 0.5:
            return none
    if any(history.match_id) and not len(among := _unrepeated(history, among)):
        return none
    history = history if len(among) == len(history) else history.take(among)
    paired, turned, group, could_pair = _pairing(history)
    if not paired.any():
        return none
    share = paired.sum() / (could_pair.sum() if kind == "opponent" else len(history))
    mirrors = among[paired & turned]
    rows = np.flatnonzero(group == group[paired.argmax()])
    one, other = among[[rows[0], rows[turned[rows] != turned[rows[0]]][0]]].tolist()
    seen = f"{place(one)} and {place(other)} tell the same match from its two sides"
    sure = share >= _NEARLY_ALL and (kind == "opponent" or len(history) >= _FEWEST_ROWS)
    doubtful = kind == "opponent" and share > 0.5
    scored = len(np.unique(history.participants.score)) > 3  # so that rematches would hardly look alike
    if listing.named and not (scored and paired.sum() >= _FEWEST_ROWS):
        sure, doubtful = share > 0.98 and paired.sum() >= _FEWEST_UNSCORED, False
    if wanted == "merge" or (sure and kind != "own"):
        left = counted(len(among) - len(mirrors), "match", "matches")
        note(f"{seen}: skipped {counted(len(mirrors), 'such row')}, which leaves {left} (see --mirrored)")
        return mirrors
    if doubtful:
        cause = f"{seen}, or are two games. {paired.sum():,} of {len(history):,} rows pair up so"
        raise Refusal(cause, Way("to count each pair once", mirrored="merge"), Way(mirrored="keep"))
    if share >= _NEARLY_ALL or kind == "opponent":
        note(f"{seen}, or are two games; they count as two, unless you give --mirrored merge")
    return none
