"""What a command's handler gives back. A handler raises InputError only before it has changed anything."""

from dataclasses import dataclass, field

from ladderline.pipeline.ladder.changes import Before
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.schemas.errors import InputError


@dataclass(frozen=True)
class Effect:
    before: Before  # of everyone who may have moved
    players: list[int] = field(default_factory=list)  # whom the command named
    match_ids: list[str] = field(default_factory=list)
    erased: list[str] = field(default_factory=list)
    in_ledger: bool = False  # whether players' matches already show the change, so that it needs no entry


def account_of(ladder: Ladder, player: str, field: str) -> int:
    if player not in ladder.roster.rows:
        raise InputError(f"{field}: the ladder has no player {player!r}")
    return ladder.roster.rows[player]
