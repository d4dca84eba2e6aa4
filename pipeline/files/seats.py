"""A layout's plan for a table, and how a row that is a whole match becomes a row for each seat."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import Cells, first_alike, fold, is_missing
from ladderline.pipeline.files.headings import COLOURS, is_index, key_of
from ladderline.pipeline.files.line_ups import Split, exploded, splitter

_OF_A_SEAT = ("player", "name", "race", "role", "group", "team")
_OF_A_SIDE = ("score", "rank", "result", "label")
_ALSO_CALLED = {"a": "1", "b": "2 blue", "1": "a", "2": "b", "home": "h", "away": "a", "red": "r"}


class Fit(IntEnum):
    """How well a layout fits. Only the best are considered."""

    ON_REQUEST = 0  # under `--layout`
    WEAK = 1  # the first of such layouts is taken
    PLAIN = 2
    OUTRIGHT = 3


@dataclass(frozen=True)
class Plan:
    """How a layout would read a table."""

    positions: dict[str, int]  # the column of each field
    seats: Sequence[tuple[str, str]] = ()  # in a row: the suffix of a side's fields, and that of a player's
    sides: tuple[str, str] = ("", "")  # what the headers call two sides
    remark: str = ""  # what is assumed
    fit: Fit = Fit.PLAIN

    @property
    def players(self) -> set[int]:
        return {at for field, at in self.positions.items() if field.startswith("player")}

    @property
    def has_teams(self) -> bool:
        return len(dict(self.seats)) < len(self.seats)

    def words(self, table: Table) -> dict[str, str]:
        """What a cell may call each side of a row."""
        if not self.sides[0]:
            return {side: side for side, _ in self.seats}
        words = {key_of(table.headers[f"player_{side}"]) or side: side for side in "ab"}
        backward = self.positions["player_b"] < self.positions["player_a"]
        if not is_index(self.sides[0]) and not (backward and self.sides[0] in COLOURS):
            words |= {"1": "a", "2": "b"}
        for side, name in zip("ab", self.sides, strict=True) if "0" not in self.sides else ():
            words |= dict.fromkeys(_ALSO_CALLED.get(name, "").split(), side)
        return words | dict(zip(self.sides, "ab", strict=True))


def given_split(table: Table) -> Split | None:
    separator = table.options.team_separator
    return splitter([re.escape(separator)]) if separator else None


def seated(table: Table, plan: Plan, split: Split | None = None) -> Table:
    """A row for each player in each seat. The groups are the numbers of the table's rows."""
    width, own = len(plan.seats), tuple(f"{field}_" for field in (*_OF_A_SEAT, *_OF_A_SIDE))

    def is_taken(text: str) -> bool:
        """Only where a seat may be left empty do "-" and "none" mean that it is."""
        return bool(text) and not (width > 2 and (is_missing(text) or fold(text) in ("none", "nan")))

    taken = np.column_stack([table[f"player_{seat}"].map(is_taken, bool) for _, seat in plan.seats])
    rows, seats = np.divmod(np.flatnonzero(taken), width)
    long = replace(table.lacking(*(f for f in table.cells if f.startswith(own))).take(rows), groups=rows)
    places = seats * len(table) + rows
    for field in (*_OF_A_SEAT, *_OF_A_SIDE):
        names = [f"{field}_{seat if field in _OF_A_SEAT else side}" for side, seat in plan.seats]
        if any(name in table for name in names):
            cells = Cells.stacked([table[name] for name in names]).take(places)
            long = long.having(field, cells, like=names[0] if width == 1 else "")
    long = long.having("side", Cells(seats.astype(np.uint16), [side for side, _ in plan.seats]))
    long = exploded(long, split, _OF_A_SEAT) if split else long
    if split or plan.has_teams:  # in singles, one player may fill both of a side's positions
        first = first_alike(long.groups, long["side"].numbers(), long["player"].numbers())
        return long.without(first != np.arange(len(long)))
    return long
