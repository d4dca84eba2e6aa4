"""Commands about whose matches are whose: ban, merge, and taking either back."""

import numpy as np

from ladderline.pipeline.ladder.changes import note_before
from ladderline.pipeline.ladder.commands.effects import Effect, account_of
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.replay import correcting
from ladderline.pipeline.rating.tables import NONE
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Ban, Merge, Unban, Unmerge


def ban(ladder: Ladder, command: Ban) -> Effect:
    """A player who has not yet been seen is banned ahead of their matches."""
    ladder.enrol(command.players)
    return _set_banned(ladder, [ladder.roster.rows[player] for player in command.players], banned=True)


def unban(ladder: Ladder, command: Unban) -> Effect:
    players = [account_of(ladder, player, f"players[{at}]") for at, player in enumerate(command.players)]
    return _set_banned(ladder, players, banned=False)


def _set_banned(ladder: Ladder, players: list[int], *, banned: bool) -> Effect:
    if (ladder.state.players.rows["banned"][players] == banned).all():
        return Effect(note_before(ladder, []), players)
    before = note_before(ladder)
    with correcting(ladder):
        ladder.state.players.rows["banned"][players] = banned
    return Effect(before, players)


def merge(ladder: Ladder, command: Merge) -> Effect:
    """The account that remains keeps its own seed, and the higher of the two floors."""
    source, target = account_of(ladder, command.player, "player"), account_of(ladder, command.into, "into")
    if source == target:
        return Effect(note_before(ladder, []), [target])
    players = ladder.state.players.rows
    if players["banned"][[source, target]].any():
        raise InputError("player: a banned account cannot be merged; ban the other one instead")
    before = note_before(ladder)
    with correcting(ladder):
        _hand_over(ladder, [source, *np.flatnonzero(players["merged_into"] == source).tolist()], target)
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
    before = note_before(ladder)
    with correcting(ladder):
        _hand_over(ladder, theirs, source)
        if players["floor"][account] == players["floor"][source]:
            players["floor"][account] = min(players["floor"][account], players["floor_before_merge"][source])
        players["merged_via"][source] = NONE
    return Effect(before, [source, account])


def _hand_over(ladder: Ladder, ids: list[int], account: int) -> None:
    """Gives `account` the matches that named any of these rows. Their ledger was another's, and goes."""
    players, appearances = ladder.state.players.rows, ladder.state.appearances.rows
    theirs = np.isin(appearances["listed_as"], ids)
    appearances["player"][theirs] = account
    appearances["rating_before"][theirs] = appearances["rating_after"][theirs] = np.nan
    for row in ids:
        players["merged_into"][row] = NONE if row == account else account
        ladder.roster.lead(row, account)
