"""The columns of a sheet that are used, by field, with the checks that name a bad row."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ladderline.pipeline.files.grid import Cells, Lines, Mask, Runs, Sheet, counted, listed, quoted, tidy
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.refusals import LISTED, SKIPPED_SHARE, BadRows, Note, Refusal, Way
from ladderline.pipeline.files.tables import unguarded
from ladderline.schemas import limits

T = TypeVar("T")
FAULT = "fault"  # a field that says why a row could not be split into cells
TOTALS = frozenset(
    spelling(word) + end
    for word in ("total", "totals", "grand total", "subtotal", "sum", "average", "avg", "wins", "```")
    for spelling in (str.lower, str.upper, str.title)
    for end in ("", ":")
)


@dataclass(frozen=True)
class Table:
    """The columns that are used, by field."""

    name: str
    unit: str
    lines: Lines
    headers: Mapping[str, str]
    cells: Mapping[str, Cells]
    groups: Lines  # equal for rows that stand or fall together, as those of one match do
    options: ReadOptions
    notes: list[str]  # of rows that are left out. Tables that are made from this one add to the same list
    remarks: list[str]  # of what is assumed, likewise

    @classmethod
    def read(
        cls, sheet: Sheet, positions: Mapping[str, int], options: ReadOptions, *, exact: bool = False
    ) -> "Table":
        """Cells lose their outer spaces, unless they are `exact`, and their guards against formulas."""
        wanted = sorted(set(positions.values()))
        lines, columns, faults = sheet.load(wanted)
        loaded = {}
        for at, own in zip(wanted, columns, strict=True):
            together = "".join(own.values)
            own = own if exact else own.respelled(str.strip if together.isascii() else tidy)
            loaded[at] = own.respelled(unguarded) if sheet.separator and "'" in together else own
        headers = {field: tidy(sheet.header[at]) for field, at in positions.items()}
        cells = {field: loaded[at] for field, at in positions.items()}
        if faults:
            cells[FAULT] = Cells.of(faults.get(line, "") for line in lines.tolist())
        table = cls(sheet.name, sheet.unit, lines, headers, cells, lines, options, [], [])
        return table.without(table.blank(cells))

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, field: str) -> bool:
        return field in self.cells

    def __getitem__(self, field: str) -> Cells:
        """A field that the file lacks is empty in every row."""
        return self.cells.get(field) or Cells(np.broadcast_to(np.int32(0), len(self)), [""])

    def having(self, field: str, cells: Cells, like: str = "") -> "Table":
        """With these cells for a field. Messages use its header, or that of the field `like`."""
        headers = {**self.headers, field: self.headers.get(like or field, field)}
        return replace(self, headers=headers, cells={**self.cells, field: cells})

    def lacking(self, *fields: str) -> "Table":
        return replace(self, cells={field: self[field] for field in self.cells if field not in fields})

    @functools.cached_property
    def matches(self) -> Runs:
        return Runs.along(self.groups)

    def take(self, rows: Mask | Lines) -> "Table":
        cells = {field: cells.take(rows) for field, cells in self.cells.items()}
        return replace(self, lines=self.lines[rows], cells=cells, groups=self.groups[rows])

    def without(self, rows: Mask) -> "Table":
        return self.take(~rows) if rows.any() else self

    def ordered_by(self, keys: Lines) -> "Table":
        return self.take(np.argsort(keys, kind="stable")) if (keys[1:] < keys[:-1]).any() else self

    def mention_skipped(self, rows: Mask, reason: str) -> None:
        if lines := sorted(set(self.lines[rows].tolist())):
            amount, where = counted(len(lines), "row"), listed(self.unit, lines)
            self.notes.append(f"{self.name}: skipped {amount} {reason} ({where})")

    def skipping(self, rows: Mask, reason: str) -> "Table":
        self.mention_skipped(rows, reason)
        return self.without(rows)

    def blank(self, fields: Iterable[str], *, headed: bool = False) -> Mask:
        """The rows that are empty in all of these fields; if `headed`, that repeat their headers instead."""
        rows = np.ones(len(self), bool)
        for field in fields:
            if field in self and rows.any():
                rows &= self[field].map((self.headers[field] if headed else "").__eq__, bool)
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

    def fail(self, row: int, cause: str, *ways: Way) -> NoReturn:
        raise Refusal(f"{self.name}, {self.unit} {self.lines[row]}: {cause}", *ways)

    def refuse(self, rows: Mask, cause: str | Callable[[int], str], field: str = "", *ways: Way) -> None:
        """Raises BadRows if there are any. The cause follows the row's cell for `field`, if that is given."""
        if not rows.any():
            return
        bad, causes = np.flatnonzero(rows), {}
        lines, firsts = np.unique(self.lines[bad], return_index=True)
        for row in bad[firsts[:LISTED]].tolist():
            told = cause if isinstance(cause, str) else cause(row)
            causes[int(self.lines[row])] = f"{self.shown(field, row)} {told}" if field else told
        # A column that is wrong too often for its rows to be skipped may not hold what its header says.
        if (
            field not in ("", "player", "played_at", "side")
            and self.matches.anywhere(rows).mean() > SKIPPED_SHARE
        ):
            ways += (self.dropping(field),)
        raise BadRows(self.name, self.unit, lines, causes, *ways)

    def stating(self, field: str, runs: Runs, values: NDArray[Any], given: Mask, *ways: Way) -> Lines:
        """The row that states each row's value. A match or a side need say a thing only once."""
        rows = runs.over(np.minimum, np.where(given, np.arange(len(self)), len(self)))
        rows = np.where(rows < len(self), rows, np.arange(len(self)))
        whose = "match" if runs is self.matches else "side"

        def cause(row: int) -> str:
            other = f"{quoted(self[field][rows[row]])} at {self.unit} {self.lines[rows[row]]}"
            return f"differs from {other}, of the same {whose}"

        self.refuse(given & (values != values[rows]), cause, field, *ways)
        return rows

    def dropping(self, field: str) -> Way:
        return Way(f"to leave out {quoted(self.headers.get(field, field))}", {field: ""})

    def require(self, field: str, reason: str) -> None:
        self.refuse(self.blank([field]), f"{self.headers[field]} is empty, and {reason}")

    def parse(
        self, field: str, convert: Callable[[str], object], dtype: DTypeLike, *ways: Way
    ) -> NDArray[Any]:
        """`convert` of each row's text. Its error completes the sentence `field "text" …`.

        A ValueError makes a bad row. A Refusal puts the whole column in doubt, so it is never skipped.
        """
        cells, problems = self[field], dict[str, ValueError]()

        def attempt(text: str) -> object:
            try:
                return convert(text)
            except ValueError as error:
                problems[text] = error.with_traceback(None)
                return 0

        parsed = cells.map(attempt, dtype)
        if problems:
            doubts = {text: error for text, error in problems.items() if isinstance(error, Refusal)}
            for row in np.flatnonzero(cells.among(doubts))[:1]:
                self.fail(row, f"{self.shown(field, row)} {doubts[cells[row]]}", *doubts[cells[row]].ways)
            self.refuse(cells.among(problems), lambda row: str(problems[cells[row]]), field, *ways)
        return parsed

    def texts(self, field: str) -> list[str]:
        """Ids or labels, each within the limit that events have."""
        cells = self[field]
        if max(map(len, cells.values), default=0) > limits.ID_BYTES // 4:
            too_long = cells.map(lambda text: len(text.encode()) > limits.ID_BYTES, bool)
            self.refuse(too_long, f"is longer than {limits.ID_BYTES} bytes", field)
        return cells.tolist()


def sifted(table: Table, read: Callable[[Table], T], note: Note) -> T:
    """`read` of the table. A check stops at the rows that fail it, so it runs again without their groups."""
    bad, rest = None, table
    while True:
        rest = replace(rest, notes=[*table.notes], remarks=[])
        try:
            rest.refuse(~rest.blank([FAULT]), rest[FAULT].__getitem__)
            found = read(rest.lacking(FAULT))
            break
        except BadRows as more:
            bad = bad + more if bad else more
            rest = rest.without(np.isin(rest.groups, rest.groups[np.isin(rest.lines, more.lines)]))
    if bad:
        matches = len(table.matches)
        bad.settle(matches - len(rest.matches), matches, table.options, note)
    for line in rest.notes:
        note(line)
    return found
