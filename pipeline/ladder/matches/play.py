"""Stores and rates matches. The outcome is the same however a history is cut into calls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ladderline.pipeline.history import History, to_micros
from ladderline.pipeline.ladder.matches.incoming import Incoming, number_history, number_results
from ladderline.pipeline.ladder.matches.intake import CONFLICT, FULL, REPEAT, SEALED, fingerprints, take_in
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating import engine, layouts
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.rating.units import NEVER
from ladderline.schemas import limits
from ladderline.schemas.events import Result

Matches = History | Sequence[Result]

_REFUSED = {
    CONFLICT: "match_id: conflict with an earlier match that has this id and different content",
    FULL: "match_id: the ladder is full; start another",
    SEALED: "played_at: before the ladder's cut; matches that old are sealed, so this one may be a retry",
}
_UNCOUNTED = {
    layouts.BANNED: "sides: a player is banned, so the match is stored but not counted",
    layouts.SELF_PLAY: "sides: two players are one merged account, so the match is stored but not counted",
}


class Played(NamedTuple):
    """What became of some matches. A `place` counts from the first of them."""

    match_ids: list[str]
    receipts: list[tuple[int, int, int]]  # the fields of a RECEIPT
    steps: Rows  # one for each appearance in those that were rated
    dropped_labels: int  # maps, races and other labels that were past the ladder's limits

    @property
    def places(self) -> list[int]:
        """The places of the matches that were stored."""
        return [place for place, receipt in enumerate(self.receipts) if receipt[0] >= 0]

    @property
    def rated(self) -> int:
        return sum(receipt[0] >= 0 and not receipt[0] & layouts.UNCOUNTED for receipt in self.receipts)

    @property
    def repeats(self) -> int:
        return sum(receipt[0] == REPEAT for receipt in self.receipts)

    @property
    def refusals(self) -> list[tuple[int, str]]:
        """Places and reasons."""
        found = []
        for place, (verdict, _, _) in enumerate(self.receipts):
            if verdict in _REFUSED:
                found.append((place, _REFUSED[verdict]))
            elif verdict > 0:
                found += [(place, reason) for bit, reason in _UNCOUNTED.items() if verdict & bit]
        return found


def play(ladder: Ladder, matches: Matches, solves: engine.Solves | None = None) -> Played:
    state, notes = ladder.state, ladder.notes
    first, first_seat, dropped = len(state.matches), len(state.appearances), notes.dropped_labels
    match_ids, receipts = store(ladder, matches)
    rows = np.arange(first, len(state.matches))
    steps = engine.rate(state, rows, len(state.appearances) - first_seat, solves=solves)
    ladder.progress.unsolved |= len(steps) > 0
    if notes.undo and len(rows):
        notes.undo, ladder.notes_changed = [], True
    return Played(match_ids, receipts.tolist(), steps, notes.dropped_labels - dropped)


def store(ladder: Ladder, matches: Matches) -> tuple[list[str], Rows]:
    """Appends the new matches, unrated. Gives the id and the RECEIPT of every one."""
    seats, waiting = limits.APPEARANCES - len(ladder.state.appearances), ladder.notes.waiting
    cut = ladder.notes.cut
    if isinstance(matches, History):
        if waiting:
            return store(ladder, list(matches.events(ladder.name)))
        sizes = (matches.sizes * (matches.played_at >= cut)).tolist()
        found = ladder.match_ids.claim(match_ids := matches.match_id, sizes, seats)
        return match_ids, take_in(ladder, number_history(ladder, matches, found == NONE), found)
    match_ids = [match.match_id for match in matches]
    sizes = [match.size * (cut == NEVER or to_micros(match.played_at) >= cut) for match in matches]
    found = ladder.match_ids.claim(match_ids, sizes, seats)
    are_new = [row == NONE for row in found.tolist()]
    number = _as_commands_left_them if waiting else number_results
    return match_ids, take_in(ladder, number(ladder, matches, are_new), found)


def note_new_time(ladder: Ladder, corrected: Result, was_at: int) -> None:
    """A match that a correction moves back is not sealed until its first time is past the cut too."""
    if to_micros(corrected.played_at) < was_at:
        backdated, ladder.notes_changed = ladder.notes.backdated, True
        backdated[corrected.match_id] = max(was_at, backdated.get(corrected.match_id, was_at))


def _as_commands_left_them(ladder: Ladder, results: Sequence[Result], are_new: list[bool]) -> Incoming:
    """Follows the voids and corrections that came before their matches."""
    asked = {
        place: ladder.notes.waiting.pop(result.match_id)
        for place, result in enumerate(results)
        if are_new[place] and result.match_id in ladder.notes.waiting
    }
    corrected = {place: waiting.result for place, waiting in asked.items() if waiting.result}
    incoming = number_results(ladder, [corrected.get(*given) for given in enumerate(results)], are_new)
    for place, result in corrected.items():
        note_new_time(ladder, result, to_micros(results[place].played_at))
    for place, waiting in asked.items():
        match, ladder.notes_changed = incoming.matches[place], True
        match["status"] |= layouts.VOID * waiting.void + layouts.CORRECTED * (place in corrected)
        match["first_version"], match["has_first_version"] = (
            fingerprints(History.of([results[place]]))[0],
            True,
        )
    return incoming
