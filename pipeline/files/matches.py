"""The matches of one file, whatever its layout, and what every layout of rows reads in the same way."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.dates import read_times
from ladderline.pipeline.files.grid import FAULT, Cells, Lines, Mask, Note, Table, is_missing, quoted
from ladderline.pipeline.files.mirrors import Listing
from ladderline.pipeline.files.numbers import decimal_mark, read_numbers, readings
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.history import History, spans
from ladderline.schemas import limits

_ASIDES = frozenset(
    spelling(word) + end
    for word in ("total", "totals", "grand total", "sum", "average", "```")
    for spelling in (str.lower, str.upper, str.title)
    for end in ("", ":")
)
WITH_A_BYE = "with a bye, which is no player unless you give --keep-byes"
_BYE = re.compile(
    r"[\W_]*(?:(?:(?:half|full|zero)[ -]point )?bye(?:[ _#-]*\d+| week| round)?|freilos|spielfrei"
    r"|exempt|부전승|walk[ -]?over|w/o|forfeit|no[ -](?:opponent|show)|tb[ad]|n/a)[\W_]*|[-–—]+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FileMatches:
    """A file's matches, and the line on which each starts. A match may still lack an id."""

    name: str
    unit: str
    lines: Lines
    history: History
    players: set[str]  # as typed in a table, for finding near misses
    remarks: list[str]  # what had to be assumed
    dated: bool = True  # if not, every time is 0
    in_rating_order: bool = False
    sides: list[str] | None = None  # what a file with one row a player calls each participant's side
    listing: Listing | None = None  # if a match may be listed from both sides
    byes: bool = False  # whether any were left out
    as_duels: Callable[[], History | None] | None = None  # the rows misread as one player a side

    def oldest_first(self) -> "FileMatches":
        """Reversed if it runs newest first, also with a few rows out of place."""
        played_at = self.history.played_at
        steps = np.diff(played_at)
        back, forward = int((steps < 0).sum()), int((steps > 0).sum())
        if not (back > 0 and back >= 2 * forward and played_at[0] > played_at[-1]):
            return self
        rows = np.arange(len(played_at))[::-1]
        return replace(
            self,
            lines=self.lines[rows],
            history=self.history.take(rows),
            remarks=[*self.remarks, "rows run newest first"],
            sides=sides_of(self.sides, self.history, rows),
        )


def sides_of(sides: list[str] | None, history: History, rows: NDArray[np.int64]) -> list[str] | None:
    """The side labels that go with `history.take(rows)`."""
    return sides and [sides[at] for at in spans(history.starts[rows], history.sizes[rows]).tolist()]


def without_asides(table: Table, players: Sequence[str], note: Note) -> Table:
    """Leaves out the rows that are no match: a total, a line of units, or the header again."""
    table = table.skipping(table.repeated_headers(["played_at", *players]), "repeating the header", note)
    keys = [field for field in ("match_id", "game", "label", "played_at") if field in table]
    asides = table.blank([*players, *keys, FAULT])
    for field in keys:
        if totals := _ASIDES.intersection(table[field].values):
            asides |= table[field].map(totals.__contains__, bool)
    return table.skipping(asides, "with no match, such as a total", note)


def find_byes(table: Table, players: Cells, played: Mask, options: ReadOptions, note: Note) -> Mask:
    """Where a name stands for nobody. `played` is where one beat somebody or scored, as nobody does."""
    byes = np.zeros(len(played), bool)
    names = set() if options.keep_byes else set(filter(_BYE.fullmatch, players.values))
    if names:
        rows = np.flatnonzero(players.map(names.__contains__, bool))
        own = Cells.of(players.take(rows).tolist())
        real = np.bincount(own.codes, played[rows]) > 0.1 * np.bincount(
            own.codes
        )  # a bye may be given as lost
        byes[rows] = ~real[own.codes]
        if real.any():
            name = quoted(own.values[real.argmax()])
            note(f"{table.name}: {name} wins or scores, so it is a player; delete its rows if it is a bye")
    return byes


def _best_of(text: str) -> str:
    games = set(readings(text).values())
    return f"bo{games.pop():g}" if len(games) == 1 else text


def with_labels(table: Table, fields: Iterable[str]) -> Table:
    """Empties the labels that mean "none", in these fields and in the map and format."""
    if "best_of" in table:
        table = table.having("format", table["best_of"].respelled(_best_of), like="best_of")
    for field in (*fields, "map", "format"):
        if field in table:
            table = table.having(field, table[field].respelled(lambda text: "" if is_missing(text) else text))
    return table


def read_dates(table: Table, options: ReadOptions) -> tuple[NDArray[np.int64], str]:
    """Each row's time, and what had to be assumed."""
    if "played_at" not in table:
        return np.zeros(len(table), np.int64), "with no dates, they are rated in the file's order"
    table.require("played_at", "a match needs a date")
    for field in ("month", "year") if "year" in table else ():
        table = table.having("played_at", table[field].joined(table["played_at"], "{}-{}".format))
    return read_times(table, options)


def read_importance(table: Table, options: ReadOptions) -> NDArray[np.float64]:
    mark = options.decimal or decimal_mark(table, ["importance"])
    return np.nan_to_num(read_numbers(table, "importance", mark, 0, limits.IMPORTANCE), nan=1.0)
