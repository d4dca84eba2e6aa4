"""Void, ban and unban, which change only whether matches count.

Each is accepted where it stands in the log, and a ban refuses new matches from there on. Its replay is done
when it is settled. Where that is much work, a live ladder settles at a later record, so that several commands
can share one replay, and a rater can do most of it beforehand while matches go on being rated.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.commands.effects import Effect, account_of, conclude
from ladderline.pipeline.ladder.commands.waiting import check_room_to_wait, waiting_for
from ladderline.pipeline.ladder.corrections import replay as replaying
from ladderline.pipeline.ladder.corrections.replay import Replay, checkpoint_before, replay
from ladderline.pipeline.ladder.corrections.rewrite import free_labels, matches_of, set_statuses, statuses_now
from ladderline.pipeline.ladder.corrections.undo import change_of, players_in, take_back_peaks, undoably
from ladderline.pipeline.ladder.standings.changes import Before, note_before
from ladderline.pipeline.ladder.state.documents import AuditRecord, Postponed
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import first_place
from ladderline.pipeline.rating.layouts import UNCOUNTED, VOID
from ladderline.pipeline.rating.tables import NONE
from ladderline.schemas.events import Ban, Unban, Void
from ladderline.schemas.messages import RatingChange

Strike = Void | Ban | Unban
# A command waits if more matches than these follow one that it strikes, or are in its replay.
QUICK_FOLLOWING, QUICK_REPLAY = 1_000, 25_000
MOST_POSTPONED = 100  # the next is settled at once, with them


def void(ladder: Ladder, command: Void) -> Effect:
    rows = ladder.match_ids.find(command.match_ids)
    unseen = [command.match_ids[at] for at in np.flatnonzero(rows == NONE)]
    check_room_to_wait(ladder, unseen, "match_ids")
    for match_id in unseen:
        waiting_for(ladder, match_id).void = True
    return Effect(note_before(ladder, []), match_ids=command.match_ids)


def ban(ladder: Ladder, command: Ban) -> Effect:
    """A player who has not yet been seen is banned ahead of their matches."""
    return _set_banned(ladder, ladder.enrol(command.players), banned=True)


def unban(ladder: Ladder, command: Unban) -> Effect:
    players = [account_of(ladder, player, f"players[{at}]") for at, player in enumerate(command.players)]
    return _set_banned(ladder, players, banned=False)


def _set_banned(ladder: Ladder, players: list[int], *, banned: bool) -> Effect:
    flags = ladder.state.players.rows["banned"]
    before = note_before(ladder, [] if (flags[players] == banned).all() else np.unique(players))
    flags[players] = banned
    ladder.state.players.touch(before.players)
    return Effect(before, players)


def postpone(ladder: Ladder, record: AuditRecord, effect: Effect) -> None:
    """Keeps what a handler here has accepted, for `settle`."""
    rows = ladder.match_ids.find(effect.match_ids)
    voided, accounts = rows[rows != NONE].tolist(), effect.before.players.tolist()
    ladder.notes.postponed.append(
        Postponed(record, voided, accounts, ladder.progress.offset, len(ladder.state.matches))
    )
    ladder.notes_changed = True


def can_wait(ladder: Ladder) -> bool:
    """Whether the commands that are not yet settled are worth leaving to a later record."""
    postponed, state = ladder.notes.postponed, ladder.state
    if len(postponed) > 1:
        return len(postponed) <= MOST_POSTPONED
    if not len(flipped := _restated(ladder, postponed)[2]):
        return False
    start = [*state.checkpoints.places, 0][checkpoint_before(ladder, flipped)]
    count = len(state.matches)
    return count - first_place(ladder, flipped) > QUICK_FOLLOWING or count - start > QUICK_REPLAY


def _rows_of(ladder: Ladder, command: Postponed) -> NDArray[np.int64]:
    return np.concatenate([np.array(command.voided, np.int64), matches_of(ladder, command.accounts)])


def _restated(
    ladder: Ladder, commands: Sequence[Postponed]
) -> tuple[NDArray[np.int64], NDArray[np.uint8], NDArray[np.int64]]:
    """The matches whose status the commands change, what to, and which of them start or stop counting."""
    rows = np.unique(np.concatenate([_rows_of(ladder, each) for each in commands]))
    were, are = ladder.state.matches.rows["status"][rows], statuses_now(ladder, rows)
    are[np.isin(rows, [row for each in commands for row in each.voided])] |= VOID
    return rows[are != were], are[are != were], rows[(are & UNCOUNTED == 0) != (were & UNCOUNTED == 0)]


class Preparation:
    """A rater's work, between batches, toward settling the commands that are postponed now.

    It changes how long that takes, and never what comes of it.
    """

    def __init__(self, ladder: Ladder) -> None:
        postponed, flipped = ladder.notes.postponed, _restated(ladder, ladder.notes.postponed)[2]
        self._first, self.through = postponed[0], postponed[-1].record.command_id
        self.is_done = not len(flipped) or checkpoint_before(ladder, flipped) != NONE
        self._replay = None if self.is_done else Replay(ladder, self._first.matches, flipped=flipped)

    def is_current(self, ladder: Ladder) -> bool:
        """False once they are settled, or if others came so soon after that it is worth starting again."""
        postponed = ladder.notes.postponed
        if not postponed or postponed[0] is not self._first:
            return False
        has_barely_begun = self._replay is None or 4 * self._replay.state.place < len(ladder.state.matches)
        have_come = postponed[-1].record.command_id != self.through and len(postponed) < MOST_POSTPONED // 2
        return self.is_done or not (have_come and has_barely_begun)

    def step(self, ladder: Ladder) -> None:
        if self._replay:
            self._replay.advance(ladder, replaying.PAGE)
            self.is_done = self._replay.state.place == len(ladder.state.matches)

    def replay_for(self, commands: Sequence[Postponed], flipped: NDArray[np.int64]) -> Replay | None:
        begun = self._replay
        return (
            begun if begun and commands[0] is self._first and np.array_equal(begun.flipped, flipped) else None
        )


def settle(
    ladder: Ladder, through: str | None = None, prepared: Preparation | None = None
) -> list[RatingChange]:
    """Carries out the postponed commands, or those as far as the id `through` if it is one of them."""
    notes, ids = ladder.notes, [each.record.command_id for each in ladder.notes.postponed]
    count = len(ids) if through is None else ids.index(through) + 1 if through in ids else 0
    if not count:
        return []
    due, notes.postponed, ladder.notes_changed = notes.postponed[:count], notes.postponed[count:], True
    before = _strike(ladder, due, prepared).narrowed(
        ladder, [each for command in due for each in command.accounts]
    )
    # A move goes down to the last command that touched the player's own matches, or else to the last of all.
    # A void comes before a ban for this, since it alone can take a peak away.
    owners, numbered = np.full(len(before.players), count - 1), list(enumerate(due if count > 1 else ()))
    for number, command in sorted(numbered, key=lambda each: bool(each[1].voided)):
        owners[np.isin(before.players, players_in(ladder, _rows_of(ladder, command)))] = number
    for number, command in numbered:
        owners[np.isin(before.players, command.accounts)] = number
    changes = []
    for number, command in enumerate(due):
        changes += conclude(ladder, command.record, before.part(owners == number), command.accounts)
    return changes


def _strike(ladder: Ladder, commands: Sequence[Postponed], prepared: Preparation | None) -> Before:
    rows, statuses, flipped = _restated(ladder, commands)
    before = note_before(ladder, sorted({account for each in commands for account in each.accounts}))
    voided = rows[statuses & ~ladder.state.matches.rows["status"][rows] & VOID > 0]
    set_statuses(ladder, rows, statuses)
    ladder.revised |= len(rows) > 0
    if len(rows) and free_labels(ladder):
        before = replay(ladder, None, before, matches=commands[0].matches)
    elif len(flipped):
        begun = prepared.replay_for(commands, flipped) if prepared else None
        before = replay(ladder, flipped, before, matches=commands[0].matches, begun=begun)
    if not len(voided):
        return before
    change = change_of(("void", match_id) for match_id in ladder.match_ids.take(voided))
    return undoably(
        ladder, change, before, players_in(ladder, voided), lambda: take_back_peaks(ladder, voided)
    )
