"""The form that every table takes once it is read: columns of text, each distinct value kept once.

A history repeats its players, maps and days, so work done per distinct value is what makes reading quick.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from itertools import count
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ladderline.pipeline.files.tables import is_guarded
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError

Note = Callable[[str], None]
Mask = NDArray[np.bool_]
Lines = NDArray[np.int64]

_QUOTED_LENGTH = 60
_LISTED_LINES = 5
_MISSING = frozenset({"", "-", "–", "—", "?", "na", "n/a", "#n/a", "null", "\\n", "tbd", "tba"})


def quoted(text: str) -> str:
    return f'"{text[:_QUOTED_LENGTH]}{"…" if len(text) > _QUOTED_LENGTH else ""}"'


def counted(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def fold(text: str) -> str:
    """A keyword without its letter case, width or outer spaces."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def is_missing(text: str) -> bool:
    """Whether the text is how people or their tools write "no value"."""
    return fold(text) in _MISSING


def as_text(value: object) -> str:
    """A typed cell, spelled so that it can be read only one way."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        if value.is_integer():
            return str(int(value))
        spelled = repr(value)
        return f"{spelled}0" if spelled[-4:-3] == "." else spelled  # 1.250 could be thousands
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value)


@dataclass(frozen=True)
class Cells:
    """A column: row `i` holds `values[codes[i]]`. A value may be in no row, or be listed twice."""

    codes: NDArray[np.int32]
    values: list[str]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Cells":
        seen: dict[str, int] = defaultdict(count().__next__)
        return cls(np.fromiter(map(seen.__getitem__, texts), np.int32), list(seen))

    def __getitem__(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def map(self, convert: Callable[[str], object], dtype: DTypeLike) -> NDArray[Any]:
        """`convert` of each row's text."""
        return np.fromiter(map(convert, self.values), dtype, len(self.values))[self.codes]

    def respelled(self, spelling: Callable[[str], str]) -> "Cells":
        return Cells(self.codes, list(map(spelling, self.values)))

    def take(self, rows: Mask | Lines) -> "Cells":
        return Cells(self.codes[rows], self.values)

    def numbers(self) -> NDArray[np.int32]:
        """Equal for the rows that hold the same text."""
        return Cells.of(self.values).codes[self.codes]

    def used(self) -> set[str]:
        return set(map(self.values.__getitem__, np.flatnonzero(np.bincount(self.codes)).tolist()))

    def tolist(self) -> list[str]:
        texts: list[str] = np.fromiter(self.values, object, len(self.values))[self.codes].tolist()
        return texts

    def joined(self, other: "Cells", combine: Callable[[str, str], str]) -> "Cells":
        width = max(len(other.values), 1)
        pairs, codes = np.unique(self.codes.astype(np.int64) * width + other.codes, return_inverse=True)
        values = [combine(self.values[pair // width], other.values[pair % width]) for pair in pairs.tolist()]
        return Cells(codes.astype(np.int32), values)


def numbered(*columns: NDArray[np.integer]) -> Lines:
    """Numbers the distinct rows of these columns from 0, in the order in which they first appear."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        keys = numbers * (int(column.max(initial=0)) + 1) + column
        if column is not columns[-1] and not numbers.any():
            numbers = keys
            continue
        _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
        numbers = np.argsort(np.argsort(firsts))[inverse]
    return numbers


@dataclass(frozen=True)
class Sheet:
    """A table whose header is known. `load` reads the chosen columns, and where each row stands."""

    name: str
    unit: str  # what a position is called: "line", "row" or "item"
    header: list[str]
    load: Callable[[list[int]], tuple[Lines, list[Cells]]]
    guarded: bool = False  # whether cells may carry the guard against formulas


def _tidy(text: str) -> str:
    """Without the differences that someone typing a name cannot see."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\ufeff\u200b")


def _cleaned(cells: Cells, guarded: bool, exact: bool) -> Cells:
    values = cells.values
    together = "".join(values)
    if not exact:
        values = list(map(str.strip if together.isascii() else _tidy, values))
    if guarded and "'" in together:
        values = [value[1:] if is_guarded(value) else value for value in values]
    return Cells(cells.codes, values)


@dataclass(frozen=True)
class Table:
    """The columns that are used, by field."""

    name: str
    unit: str
    lines: Lines
    headers: Mapping[str, str]
    cells: Mapping[str, Cells]
    groups: Lines  # equal for rows that stand or fall together, as those of one match do

    @classmethod
    def read(cls, sheet: Sheet, positions: Mapping[str, int], *, exact: bool = False) -> "Table":
        wanted = sorted(set(positions.values()))
        lines, columns = sheet.load(wanted)
        loaded = {at: _cleaned(c, sheet.guarded, exact) for at, c in zip(wanted, columns, strict=True)}
        headers = {field: _tidy(sheet.header[at]) for field, at in positions.items()}
        cells = {field: loaded[at] for field, at in positions.items()}
        return cls(sheet.name, sheet.unit, lines, headers, cells, lines)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, field: str) -> bool:
        return field in self.cells

    def __getitem__(self, field: str) -> Cells:
        """A field that the file lacks is empty in every row."""
        return self.cells.get(field) or Cells(np.zeros(len(self), np.int32), [""])

    def having(self, field: str, cells: Cells, like: str = "") -> "Table":
        """With these cells for a field. Messages use its header, or that of the field `like`."""
        headers = {**self.headers, field: self.headers[like or field]}
        return replace(self, headers=headers, cells={**self.cells, field: cells})

    def take(self, rows: Mask | Lines) -> "Table":
        cells = {field: cells.take(rows) for field, cells in self.cells.items()}
        return replace(self, lines=self.lines[rows], cells=cells, groups=self.groups[rows])

    def without(self, rows: Mask) -> "Table":
        return self.take(~rows) if rows.any() else self

    def in_groups(self, groups: Lines) -> "Table":
        """With the rows of each group together."""
        return replace(self, groups=groups).take(np.argsort(groups, kind="stable"))

    def skipping(self, rows: Mask, reason: str, note: Note) -> "Table":
        """Leaves rows out, and says so."""
        if rows.any():
            skipped = counted(int(rows.sum()), "row")
            note(f"{self.name}: skipped {skipped} {reason} ({listed(self.unit, self.lines[rows])})")
        return self.without(rows)

    def blank(self, fields: Iterable[str]) -> Mask:
        """The rows that are empty in all of these fields."""
        rows = np.ones(len(self), bool)
        for field in fields:
            if field in self and rows.any():
                rows &= self[field].map("".__eq__, bool)
        return rows

    def repeated_headers(self, fields: Iterable[str]) -> Mask:
        """The rows that are the header again, as where files were joined."""
        rows = np.ones(len(self), bool)
        for field in fields:
            if field in self and rows.any():
                rows &= self[field].map(self.headers[field].__eq__, bool)
        return rows

    def same(self, field: str, other: str, spelling: Callable[[str], str] = str) -> Mask:
        """The rows in which two fields hold the same text, and it is not empty."""
        numbers = {spelling(text): at for at, text in enumerate(self[field].values) if text}
        one, two = (
            self[f].map(lambda text: numbers.get(spelling(text), -1), np.int64) for f in (field, other)
        )
        rows: Mask = (one == two) & (one >= 0)
        return rows

    def shown(self, field: str, row: int) -> str:
        return f"{self.headers[field]} {quoted(self[field][row])}"

    def fail(self, row: int, cause: str) -> NoReturn:
        raise InputError(f"{self.name}, {self.unit} {self.lines[row]}: {cause}")

    def refuse(self, rows: Mask, cause: Callable[[int], str]) -> None:
        """Fails on the first of these rows, if there is one, and points to the others."""
        if rows.any():
            first, others = int(rows.argmax()), self.lines[rows][1:]
            self.fail(
                first, cause(first) + (f" (see also {listed(self.unit, others)})" if len(others) else "")
            )

    def require(self, field: str, reason: str) -> None:
        self.refuse(self.blank([field]), lambda _: f"{self.headers[field]} is empty, and {reason}")

    def parse(self, field: str, convert: Callable[[str], object], dtype: DTypeLike) -> NDArray[Any]:
        """`convert` of each row's text. Its ValueError completes the sentence `field "text" …`."""
        problems: dict[str, str] = {}

        def attempt(text: str) -> object:
            try:
                return convert(text)
            except ValueError as error:
                problems[text] = str(error)
                return 0

        cells = self[field]
        parsed = cells.map(attempt, dtype)
        if problems:
            bad = cells.map(problems.__contains__, bool)
            self.refuse(bad, lambda row: f"{self.shown(field, row)} {problems[cells[row]]}")
        return parsed

    def texts(self, field: str) -> list[str]:
        """Ids or labels, each within the limit that events have."""
        if field not in self:
            return [""] * len(self)
        cells = self[field]
        if max(map(len, cells.values), default=0) > limits.ID_BYTES // 4:
            self.parse(field, _within_limit, bool)
        return cells.tolist()


def _within_limit(text: str) -> bool:
    if len(text.encode()) > limits.ID_BYTES:
        raise ValueError(f"is longer than {limits.ID_BYTES} bytes")
    return True


def listed(unit: str, lines: Lines | Sequence[int]) -> str:
    more = f" and {len(lines) - _LISTED_LINES:,} more" if len(lines) > _LISTED_LINES else ""
    return f"{unit}{'s' if len(lines) > 1 else ''} {', '.join(map(str, lines[:_LISTED_LINES]))}{more}"
