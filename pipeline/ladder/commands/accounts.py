"""Commands about whose matches are whose: merge, and taking it back."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.changes import note_before
from ladderline.pipeline.ladder.commands.effects import Effect, account_of
from ladderline.pipeline.ladder.correcting import correcting
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import matches_of
from ladderline.pipeline.ladder.rewriting import mark_again, relinking
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import NONE, take
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Merge, Unmerge


def merge(ladder: Ladder, command: Merge) -> Effect:
    """The account that remains keeps its own seed, and the higher of the two floors."""
    source, target = account_of(ladder, command.player, "player"), account_of(ladder, command.into, "into")
    if source == target:
        return Effect(note_before(ladder, []), [target])
    players = ladder.state.players.rows
    if players["banned"][[source, target]].any():
        raise InputError("player: a banned account cannot be merged; ban the other one instead")
    theirs = [source, *np.flatnonzero(players["merged_into"] == source).tolist()]
    before, seats = note_before(ladder), _seats_of(ladder, theirs, source)
    with correcting(ladder, _matches_at(ladder, seats)):
        _hand_over(ladder, theirs, seats, target)
        players["merged_via"][source], players["floor_before_merge"][source] = (
            target,
            players["floor"][target],
        )
        players["floor"][target] = players["floor"][[source, target]].max()
    return Effect(before, [source, target])


def unmerge(ladder: Ladder, command: Unmerge) -> Effect:
    """Ids that had been merged into this one stay with it. A floor that the merge lent is taken back."""
    account, players = account_of(ladder, command.player, "player"), ladder.state.players.rows
    if (source := ladder.roster.aliases.get(command.player)) is None:
        raise InputError(
            f"player: {command.player!r} is not merged into another account; name the id that was"
        )
    if players["merged_via"][source] == NONE:
        raise InputError(
            f"player: {command.player!r} was merged before the ladder's upgrade, when no record was kept of "
            "whose matches were whose; `rebuild` finds that out from the log"
        )
    theirs = [source]
    for row in theirs:
        theirs += np.flatnonzero(players["merged_via"] == row).tolist()
    before, seats = note_before(ladder), _seats_of(ladder, theirs, account)
    with correcting(ladder, _matches_at(ladder, seats)):
        _hand_over(ladder, theirs, seats, source)
        if players["floor"][account] == players["floor"][source]:
            players["floor"][account] = min(players["floor"][account], players["floor_before_merge"][source])
        players["merged_via"][source] = NONE
    return Effect(before, [source, account])


def _seats_of(ladder: Ladder, ids: list[int], account: int) -> NDArray[np.int64]:
    """The appearances that named any of these rows, which all play under `account`."""
    seats = lineups_of(take(ladder.state.matches.rows, np.unique(matches_of(ladder, [account]))))
    return seats[np.isin(ladder.state.appearances.rows["listed_as"][seats], ids)]


def _matches_at(ladder: Ladder, seats: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.unique(ladder.state.appearances.rows["match"][seats]).astype(np.int64)


def _hand_over(ladder: Ladder, ids: list[int], seats: NDArray[np.int64], account: int) -> None:
    """Gives `account` these rows and their appearances. The ledger of those was another's, and goes."""
    players, appearances = ladder.state.players.rows, ladder.state.appearances.rows
    with relinking(ladder, int(seats.min(initial=len(appearances)))):
        appearances["player"][seats] = account
    appearances["rating_before"][seats] = appearances["rating_after"][seats] = np.nan
    ladder.state.appearances.touch(seats)
    mark_again(ladder, _matches_at(ladder, seats))
    for row in ids:
        players["merged_into"][row] = NONE if row == account else account
        ladder.roster.lead(row, account)
