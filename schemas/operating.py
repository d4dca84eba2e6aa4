"""What comes of an operator's command, or of publishing a file."""

from typing import Annotated, Literal

from msgspec import Struct

from ladderline.schemas.described import says
from ladderline.schemas.messages import Position


class Move(Struct):
    player: str
    before: Position
    after: Position

    @property
    def size(self) -> float:
        was, now = self.before, self.after
        return max(abs(now.score - was.score), abs(now.skill - was.skill))


class Report(Struct):
    ladder: str
    type: str
    command_id: str
    status: Literal["applied", "repeat", "dry-run", "sent"]
    waiting: Annotated[list[str], says("Matches that it names, which have yet to arrive.")]
    moved: Annotated[list[Move], says("Each player once, the greatest move first.")]


class Counts(Struct):
    ladder: str
    new: int
    known: int
    corrected: int
    voided: int
    rejected: Annotated[int | None, says("Of the new; unknown without waiting.")] = None
