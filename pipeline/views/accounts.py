"""From ids and labels as people give them to the ladder's rows and numbers, and back."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

import numpy as np

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.labels import fold
from ladderline.pipeline.rating.tables import NONE, Row, Rows
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.views.source import NotFound, Source
from ladderline.schemas.messages import PlayerRow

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


async def account_of(source: Source, player: str) -> Account:
    _, numbers, rows = await accounts_of(source, [player])
    if not numbers:
        raise NotFound(f"the ladder has no player {player!r}")
    ids, names = await source.names(numbers)
    return Account(numbers[0], rows, ids[0], names[0] or ids[0])


def without_flags(rows: list[R]) -> list[R]:
    """A flag is a suspicion, which only the operator should see."""
    for row in rows:
        row.farming = row.smurf = None
    return rows


def label_number(names: list[str], label: str) -> int | None:
    wanted = fold(label)
    return next((number for number, name in enumerate(names, 1) if fold(name) == wanted), None)


def label_name(names: list[str], number: int) -> str | None:
    return names[number - 1] if 0 < number <= len(names) else None


def time_of(clock: int) -> datetime | None:
    return None if clock == NEVER else to_datetime(int(clock))
