"""From ids and labels as people give them to the ladder's rows and numbers, and back."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

import numpy as np

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.state.labels import fold
from ladderline.pipeline.ladder.state.ladder import read_audit
from ladderline.pipeline.rating.tables import NONE, Row, Rows
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.views.source import NotFound, Source
from ladderline.schemas.errors import InputError
from ladderline.schemas.messages import PlayerRow
from ladderline.schemas.operating import AuditEntry

R = TypeVar("R", bound=PlayerRow)


class Account(NamedTuple):
    number: int
    rows: Rows  # its one PLAYER row
    id: str
    name: str

    @property
    def row(self) -> Row:
        return self.rows[0]


async def accounts_of(source: Source, ids: Sequence[str]) -> tuple[list[int], list[int], Rows]:
    """Which of `ids` the ladder knows, and the numbers and rows of the accounts that those play under."""
    own = await source.numbers(ids)
    known = [at for at, number in enumerate(own) if number is not None]
    numbers = np.array([own[at] for at in known], np.int64)
    rows = await source.take("players", numbers)
    if (rows["merged_into"] != NONE).any():
        numbers = np.where(rows["merged_into"] == NONE, numbers, rows["merged_into"])
        rows = await source.take("players", numbers)
    return known, numbers.tolist(), rows


async def ids_in(source: Source, texts: Sequence[str]) -> list[str]:
    """A text is one id if a player has it, and otherwise ids with commas between."""
    listed = [text for text in texts if "," in text]
    lists = {text for text, own in zip(listed, await source.numbers(listed), strict=True) if own is None}
    return [player for text in texts for player in (text.split(",") if text in lists else [text])]


async def distinct_accounts(source: Source, players: Sequence[str]) -> list[Account]:
    """Raises NotFound for an unknown id, and InputError if two are one account."""
    known, numbers, rows = await accounts_of(source, players)
    for at in sorted(set(range(len(players))).difference(known)):
        raise NotFound(f"the ladder has no player {players[at]!r}")
    ids, names = await source.names(numbers)
    for player, times in Counter(ids).most_common(1):
        if times > 1:
            where = "both sides are" if len(ids) == 2 else "more than one place has"
            raise InputError(
                f"{where} the player {player!r}; name {'two ' * (len(ids) == 2)}different players"
            )
    return [Account(numbers[at], rows[at : at + 1], ids[at], names[at] or ids[at]) for at in range(len(ids))]


async def account_of(source: Source, player: str) -> Account:
    return (await distinct_accounts(source, [player]))[0]


async def names_of(source: Source, players: Sequence[str]) -> dict[str, str]:
    """What each known id is shown as."""
    ids, names = await source.names(
        [number for number in await source.numbers(players) if number is not None]
    )
    return {player: name or player for player, name in zip(ids, names, strict=True)}


async def audit(source: Source) -> list[AuditEntry]:
    """Oldest first."""
    records = read_audit(await source.rows("audit"))
    numbers = sorted({number for record in records for number in record.players})
    ids = dict(zip(numbers, (await source.names(numbers))[0], strict=True))
    return [
        AuditEntry(
            r.sent_at, r.type, r.command_id, r.reason, [ids[n] for n in r.players], r.match_ids, r.moved
        )
        for r in records
    ]


def without_flags(rows: list[R]) -> list[R]:
    """A flag is a suspicion, which only the operator should see."""
    for row in rows:
        row.farming = row.smurf = None
    return rows


def label_number(names: list[str], label: str) -> int | None:
    wanted = fold(label)
    return next((number for number, name in enumerate(names, 1) if fold(name) == wanted), None)


def map_number(source: Source, name: str) -> int:
    if (number := label_number(source.notes.maps, name)) is None:
        raise NotFound(f"the ladder has no map {name!r}")
    return number


def label_name(names: list[str], number: int) -> str | None:
    return names[number - 1] if 0 < number <= len(names) else None


def time_of(clock: int) -> datetime | None:
    return None if clock == NEVER else to_datetime(int(clock))
