"""Void, ban and unban, which change only whether matches count.

Each is accepted where it stands in the log, and a ban refuses new matches from there on. Its replay is done
when it is settled. On a long live ladder that is at a later record, so several can share one, and a rater can
do most of it beforehand while matches go on being rated.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.changes import Before, note_before
from ladderline.pipeline.ladder.commands.effects import Effect, account_of, conclude
from ladderline.pipeline.ladder.commands.waiting import check_room_to_wait, waiting_for
from ladderline.pipeline.ladder.correcting import correcting
from ladderline.pipeline.ladder.documents import ENGINE, AuditRecord, Postponed
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import mark_uncounted, matches_of
from ladderline.pipeline.ladder.trailing import is_long
from ladderline.pipeline.rating.layouts import UNCOUNTED, VOID
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import NONE, take
from ladderline.schemas.events import Ban, Unban, Void
from ladderline.schemas.messages import RatingChange

Strike = Void | Ban | Unban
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
    ladder.enrol(command.players)
    return _set_banned(ladder, [ladder.roster.rows[player] for player in command.players], banned=True)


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
    ladder.notes.postponed.append(Postponed(record, voided, accounts, ladder.progress.offset))
    ladder.notes_changed = True


def can_wait(ladder: Ladder) -> bool:
    """Whether the commands that are not yet settled are worth leaving to a later record."""
    postponed = ladder.notes.postponed
    if not is_long(ladder) or ladder.notes.engine < ENGINE or len(postponed) > MOST_POSTPONED:
        return False
    return len(postponed) > 1 or len(_restated(ladder, postponed)[0]) > 0


def _rows_of(ladder: Ladder, command: Postponed) -> NDArray[np.int64]:
    return np.concatenate([np.array(command.voided, np.int64), matches_of(ladder, command.accounts)])


def _restated(ladder: Ladder, commands: Sequence[Postponed]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """The matches whose status the commands change, and what to."""
    state, rows = ladder.state, np.unique(np.concatenate([_rows_of(ladder, each) for each in commands]))
    matches = take(state.matches.rows, rows)
    matches["status"][np.isin(rows, [row for each in commands for row in each.voided])] |= VOID
    mark_uncounted(matches, state.appearances.rows, state.players.rows, np.arange(len(rows)))
    changed = matches["status"] != state.matches.rows["status"][rows]
    return rows[changed], matches["status"][changed]


def flipped_by(ladder: Ladder, commands: Sequence[Postponed]) -> NDArray[np.int64]:
    """The matches that count and will not once the commands are settled, or the reverse."""
    rows, status = _restated(ladder, commands)
    counts = ladder.state.matches.rows["status"][rows] & UNCOUNTED == 0
    return np.extract(counts != (status & UNCOUNTED == 0), rows)


def settle(ladder: Ladder, through: str | None = None) -> list[RatingChange]:
    """Carries out the postponed commands, or those as far as the id `through` if it is one of them."""
    notes, ids = ladder.notes, [each.record.command_id for each in ladder.notes.postponed]
    count = len(ids) if through is None else ids.index(through) + 1 if through in ids else 0
    if not count:
        return []
    due, notes.postponed, ladder.notes_changed = notes.postponed[:count], notes.postponed[count:], True
    before = _strike(ladder, due)
    ladder.preparation = None
    # A move goes down to the last command that touched the player's own matches, or else to the last of all.
    owners, state = np.full(len(ladder.state.players), count - 1), ladder.state
    for number, command in enumerate(due if count > 1 else ()):
        seats = lineups_of(take(state.matches.rows, _rows_of(ladder, command)))
        owners[state.appearances.rows["player"][seats]] = owners[command.accounts] = number
    before = before.narrowed(ladder, [player for command in due for player in command.accounts])
    changes = []
    for number, command in enumerate(due):
        own = before.part(owners[before.players] == number)
        changes += conclude(ladder, command.record, own, command.accounts)
    return changes


def _strike(ladder: Ladder, commands: Sequence[Postponed]) -> Before:
    rows, status = _restated(ladder, commands)
    accounts = sorted({account for each in commands for account in each.accounts})
    if not len(rows):
        return note_before(ladder, accounts)
    before, flipped = note_before(ladder), flipped_by(ladder, commands)
    restored = {} if accounts else _ratings_before(ladder, rows)
    begun = ladder.preparation.replay if ladder.preparation else None
    with correcting(ladder, flipped, begun if begun and np.array_equal(begun.flipped, flipped) else None):
        ladder.state.matches.rows["status"][rows] = status
        ladder.state.matches.touch(rows)
    players = ladder.state.players.rows
    for player, rating in restored.items():
        if players["matches"][player]:
            players["rating"][player] = rating
    return before


def _ratings_before(ladder: Ladder, rows: NDArray[np.int64]) -> dict[int, float]:
    """If no match was rated after these, what their players had before them: so an undo is exact."""
    state, first = ladder.state, int(rows.min())
    counts = state.matches.rows["status"][first:] & UNCOUNTED == 0
    if first < ladder.notes.sorted_matches or counts.sum() > counts[rows - first].sum():
        return {}
    ratings: dict[int, float] = {}
    counted = take(state.matches.rows, first + np.flatnonzero(counts))
    for own in take(state.appearances.rows, lineups_of(counted))[::-1]:
        player = int(own["player"])
        # A command since then has moved the player, or the match was not rated for them.
        if not abs(ratings.get(player, state.players.rows["rating"][player]) - own["rating_after"]) < 1e-4:
            return {}
        ratings[player] = float(own["rating_before"])
    return ratings
