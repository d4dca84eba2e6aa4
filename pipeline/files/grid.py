"""The form that every table takes once it is read: columns of text, each distinct value kept once.

A history repeats its players, maps and days, so work done per distinct value is what makes reading quick.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from itertools import count
from typing import Any, NamedTuple, NoReturn, TypeVar

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ladderline.pipeline.files.bad_rows import LISTED, BadRows
from ladderline.pipeline.files.tables import is_guarded
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError

T = TypeVar("T")
Note = Callable[[str], None]
Mask = NDArray[np.bool_]
Lines = NDArray[np.int64]

SAMPLED_ROWS = 200  # from the top, to tell what a column holds
FAULT = "fault"  # a field that says why a row could not be split into cells
_EXACT_IN_FLOAT = 2**53
_QUOTED_LENGTH = 60
_LISTED_LINES = 5
_MISSING = frozenset({"", "-", "–", "—", "?", "na", "n/a", "#n/a", "null", "\\n", "tbd", "tba"})


class Unsettled(ValueError):
    """A cell that shows the whole column to be in doubt, so that skipping its row would mend nothing."""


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
    if isinstance(value, float) and abs(value) >= _EXACT_IN_FLOAT:
        return f"{value:.16e}"  # so that it is not taken for a whole id
    if isinstance(value, float | Decimal):
        if value == int(value):
            return str(int(value))
        spelled = repr(float(value))
        return f"{spelled}0" if spelled[-4:-3] == "." else spelled  # 1.250 could be thousands
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return text if text.isprintable() else value.hex()
    if isinstance(value, list):
        return msgspec.json.encode([v if isinstance(v, dict | list) else as_text(v) for v in value]).decode()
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

    @classmethod
    def stacked(cls, columns: Sequence["Cells"]) -> "Cells":
        """One below the other."""
        offsets = np.cumsum([0, *(len(column.values) for column in columns[:-1])]).tolist()
        codes = np.concatenate([c.codes + offset for c, offset in zip(columns, offsets, strict=True)])
        return cls(codes, [value for column in columns for value in column.values])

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


class Loaded(NamedTuple):
    lines: Lines  # where each row stands
    columns: list[Cells]
    faults: Mapping[int, str]  # by line


@dataclass(frozen=True)
class Sheet:
    """A table whose header is known. `load` reads the chosen columns, and `top` the first cells of one."""

    name: str
    unit: str  # what a position is called: "line", "row" or "item"
    header: list[str]
    load: Callable[[list[int]], Loaded]
    top: Callable[[int], list[str]]
    guarded: bool = False  # whether cells may carry the guard against formulas

    @classmethod
    def of_records(
        cls, name: str, unit: str, lines: list[int], rows: list[dict[str, Any]], faults: Mapping[int, str]
    ) -> "Sheet":
        header = list({key: None for row in rows for key in row})

        def load(columns: list[int]) -> Loaded:
            cells = [Cells.of(as_text(row.get(header[at])) for row in rows) for at in columns]
            return Loaded(np.array(lines, np.int64), cells, faults)

        return cls(
            name, unit, header, load, lambda at: [as_text(row.get(header[at])) for row in rows[:SAMPLED_ROWS]]
        )

    def sample(self, column: int) -> list[str]:
        """The first cells that hold something."""
        title = self.header[column]
        return [_tidy(text) for text in self.top(column) if not is_missing(text) and text != title]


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
        lines, columns, faults = sheet.load(wanted)
        loaded = {at: _cleaned(c, sheet.guarded, exact) for at, c in zip(wanted, columns, strict=True)}
        headers = {field: _tidy(sheet.header[at]) for field, at in positions.items()}
        cells = {field: loaded[at] for field, at in positions.items()}
        if faults:
            cells[FAULT] = Cells.of(faults.get(line, "") for line in lines.tolist())
        table = cls(sheet.name, sheet.unit, lines, headers, cells, lines)
        return table.without(table.blank(cells))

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
            lines = np.unique(self.lines[rows])
            note(f"{self.name}: skipped {counted(len(lines), 'row')} {reason} ({listed(self.unit, lines)})")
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
        """Raises BadRows if there are any."""
        if rows.any():
            bad = np.flatnonzero(rows)
            lines, firsts = np.unique(self.lines[bad], return_index=True)
            causes = {int(self.lines[row]): cause(row) for row in bad[firsts[:LISTED]].tolist()}
            raise BadRows(self.name, self.unit, lines, causes)

    def refuse_faults(self) -> None:
        if FAULT in self:
            self.refuse(~self.blank([FAULT]), self[FAULT].__getitem__)

    def require(self, field: str, reason: str) -> None:
        self.refuse(self.blank([field]), lambda _: f"{self.headers[field]} is empty, and {reason}")

    def parse(self, field: str, convert: Callable[[str], object], dtype: DTypeLike) -> NDArray[Any]:
        """`convert` of each row's text. Its ValueError completes the sentence `field "text" …`."""
        problems: dict[str, ValueError] = {}

        def attempt(text: str) -> object:
            try:
                return convert(text)
            except ValueError as error:
                problems[text] = error.with_traceback(None)
                return 0

        cells = self[field]
        parsed = cells.map(attempt, dtype)
        if problems:
            bad = cells.map(problems.__contains__, bool)
            unsettled = cells.map(lambda text: isinstance(problems.get(text), Unsettled), bool)
            if unsettled.any():
                row = int(unsettled.argmax())
                self.fail(row, f"{self.shown(field, row)} {problems[cells[row]]}")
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


def sifted(table: Table, read: Callable[[Table, Note], T], skip: bool, note: Note) -> T:
    """`read` of the table. Each check stops at the rows that fail it, so it runs again without them."""
    bad: BadRows | None = None
    while True:
        remarks: list[str] = []
        try:
            found = read(table, remarks.append)
            break
        except BadRows as more:
            bad, table = more.after(bad), table.without(np.isin(table.lines, more.dropped))
        except InputError:
            if bad is None or skip:
                raise
            raise bad from None
    if bad is not None:
        bad.settle(skip, note, any_left=len(table) > 0)
    for remark in remarks:
        note(remark)
    return found
