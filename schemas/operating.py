"""What comes of an operator's command, of a result entered by hand, or of publishing a file."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Struct

from ladderline.schemas.described import says
from ladderline.schemas.events import Match
from ladderline.schemas.messages import Position, RatingChange


class Move(Struct):
    player: str
    before: Position
    after: Position

    @property
    def size(self) -> float:
        was, now = self.before, self.after
        return max(abs(now.rating - was.rating), abs(now.score - was.score), abs(now.skill - was.skill))

    @property
    def changes_tier(self) -> bool:
        return self.before.tier_name != self.after.tier_name


class Report(Struct):
    ladder: str
    type: str
    command_id: str
    status: Literal["applied", "repeat", "dry-run", "sent"]
    waiting: Annotated[list[str], says("Matches that it names, which have yet to arrive.")]
    moved: Annotated[list[Move], says("Each player once: changes of tier first, and then the greatest.")]
    sealed_before: Annotated[
        datetime | None, says("Of a ban, a merge or their undoing: it did not reach the sealed matches.")
    ] = None


class Recorded(Struct):
    status: Literal["rated", "repeat", "dry-run"]
    match: Match
    change: Annotated[RatingChange | None, says("Null for a repeat.")]


class Counts(Struct):
    ladder: str
    new: int
    known: int
    corrected: int
    voided: int
    rejected: Annotated[int | None, says("Of the new; unknown without waiting.")] = None


def moves_in(changes: list[RatingChange]) -> list[Move]:
    """Each player once. Changes of tier come first, so that a list that is cut short still shows them."""
    moves: dict[str, Move] = {}
    for change in changes:
        for entry in change.players:
            moves.setdefault(entry.player, Move(entry.player, entry.before, entry.after)).after = entry.after
    return sorted(moves.values(), key=lambda move: (not move.changes_tier, -move.size, move.player))


class AuditEntry(Struct):
    """A command that was applied, with its players under the ids that they have now."""

    sent_at: datetime
    type: str
    command_id: str
    reason: str | None
    players: list[str]
    match_ids: list[str]
    moved: int
