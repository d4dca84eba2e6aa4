"""Growing arrays of fixed-size rows that remember what changed, so a commit writes only that."""

import struct
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel, seldom

Rows: TypeAlias = NDArray[Any]  # a structured array
Row: TypeAlias = Any  # one of its rows; inside a kernel, its fields are attributes
NONE = -1  # no row. A hot loop asks `row >= 0`, which spares it the check for an index from the end.
BYTE = np.dtype("u1")

_TALLY = np.dtype(
    [
        ("rows", "i8"),
        ("touched", "i8"),
        ("free", "i8"),  # how many rows of a keyed table may be used again
        ("room", "i8"),  # for how many rows a keyed table's index was made; NONE until it is
        # For `checkpoints`: a row below the first of these goes into the journal before it first changes.
        ("journalled_rows", "i8"),
        ("journalled_bytes", "i8"),  # of each row, from its start
        ("number", "i8"),  # by which the journal knows this table
    ]
)
_ROWS, _TOUCHED, _FREE, _ROOM = range(4)
# Entry n says whether row n is touched and journalled, and holds the n-th touched and the n-th free row.
_BOOK = np.dtype([("is_touched", "?"), ("is_journalled", "?"), ("touched", "i4"), ("free", "i4")], align=True)
ENTRY_HEAD = 5  # bytes before a row in the journal: its table's number, and its own
_SPARE_ROWS = 16  # so that a small table does not grow at every match


class View(NamedTuple):
    """A table as kernels see it. Valid until the table next grows."""

    rows: Rows
    tally: Rows  # one row
    book: Rows
    slots: NDArray[np.int32]  # a keyed table's open-addressing index
    journal: NDArray[np.uint8]
    journal_tally: Rows


class Table:
    """Rows by number. Whoever changes an existing row calls `touch`. A table of bytes is only appended to."""

    def __init__(self, rows: Rows, used: int | None = None) -> None:
        """Any rows after the `used` ones are zeros, into which the table grows with no copy."""
        self._saved, self.row_bytes = len(rows) if used is None else used, rows.itemsize
        tally = np.array([(self._saved, 0, 0, NONE, 0, 0, 0)], _TALLY)
        self.look_through(View(rows, tally, _book_for(rows), np.full(1, NONE, np.int32), _NO_BYTES, tally))

    def look_through(self, view: View) -> None:
        """For a few rows, a call to numpy costs ten times what these memoryviews do."""
        self.view = view
        self._tally, self._bytes = view.tally.view(np.int64).data, view.rows.view(np.uint8).data
        self._touched, self._is_touched = view.book["touched"], view.book["is_touched"]

    def __getstate__(self) -> tuple[View, int, int]:
        return self.view, self._saved, self.row_bytes

    def __setstate__(self, state: tuple[View, int, int]) -> None:
        view, self._saved, self.row_bytes = state
        self.look_through(view)

    def __len__(self) -> int:
        return self._tally[_ROWS]

    @property
    def rows(self) -> Rows:
        return self.view.rows[: self._tally[_ROWS]]

    def raw(self, start: int, stop: int) -> memoryview:
        """A view of those rows' bytes."""
        return self._bytes[start * self.row_bytes : stop * self.row_bytes]

    def reserve(self, extra: int) -> Rows:
        """Makes room for `extra` more rows. Returns all the rows that there is room for."""
        if (needed := self._tally[_ROWS] + extra) > len(self.view.rows):
            self._grow(_with_spare(needed))
        return self.view.rows

    def _grow(self, capacity: int) -> None:
        rows, book = np.zeros(capacity, self.view.rows.dtype), self.view.book
        wider = _book_for(rows)
        _copy(self.rows, rows)
        if self._tally[_TOUCHED] or self._tally[_FREE] or self.view.tally["journalled_rows"][0]:
            _copy(book, wider)
        self.look_through(self.view._replace(rows=rows, book=wider))

    def lengthen(self, count: int) -> None:
        """Takes in rows that were written after `reserve`."""
        self._tally[_ROWS] += count

    def add(self, count: int) -> Rows:
        """Appends `count` rows of zeros, and returns them to be filled."""
        rows, start = self.reserve(count), self._tally[_ROWS]
        self._tally[_ROWS] += count
        return rows[start : start + count]

    def extend(self, rows: Rows) -> None:
        _copy(rows, self.add(len(rows)))

    def truncate(self, length: int) -> None:
        self.rows[length:].view(np.uint8)[:] = 0
        self._tally[_ROWS], self._saved = length, min(self._saved, length)

    def touch(self, rows: NDArray[np.integer]) -> None:
        new = distinct(rows[~self._is_touched[rows]])
        self._is_touched[new], self._touched[self._tally[_TOUCHED] :][: len(new)] = True, new
        self._tally[_TOUCHED] += len(new)

    def touch_all(self) -> None:
        self._saved = 0

    def untouch(self, rows: NDArray[np.integer]) -> None:
        """For rows that have come back to what was last saved."""
        self._is_touched[rows] = False
        touched = self._touched[: self._tally[_TOUCHED]]
        still = touched[self._is_touched[touched]]
        self._touched[: len(still)], self._tally[_TOUCHED] = still, len(still)

    def is_touched(self, rows: NDArray[np.integer]) -> NDArray[np.bool_]:
        return self._is_touched.take(rows)

    def rewrite(self, start: int, rows: Rows) -> None:
        """Makes `rows` all that it has from `start` on, and touches only those that differ."""
        self.truncate(min(len(self), start + len(rows)))
        shared = len(self) - start
        self.touch(start + differing(self.rows[start:], rows[:shared]))
        _copy(rows[:shared], self.rows[start:])
        self.extend(rows[shared:])

    def changes(self) -> tuple[list[int], int, int]:
        """Since `mark_saved`: the old rows that changed, in order, and where the new rows start and stop."""
        old = sorted(self._touched[:count].tolist()) if (count := self._tally[_TOUCHED]) else []
        return old and old[: bisect_left(old, self._saved)], self._saved, self._tally[_ROWS]

    def mark_saved(self) -> None:
        self._saved = self._tally[_ROWS]
        if count := self._tally[_TOUCHED]:
            self._is_touched[self._touched[:count]], self._tally[_TOUCHED] = False, 0


class KeyedTable(Table):
    """Rows that kernels find by their `key` field. The index is not stored."""

    def drop_index(self) -> None:
        self._tally[_ROOM], self._tally[_FREE] = NONE, 0

    def rewrite(self, start: int, rows: Rows) -> None:
        self.drop_index()
        super().rewrite(start, rows)

    def truncate(self, length: int) -> None:
        """Of a table that has an index, and has used a row again, call `drop_index` first."""
        if self._tally[_ROOM] != NONE:
            _unindex(self.view, length)
        super().truncate(length)

    def has_room(self, extra: int) -> bool:
        return self._tally[_ROWS] - self._tally[_FREE] + extra <= self._tally[_ROOM]

    def make_room(self, extra: int, live: NDArray[np.bool_] | None = None) -> None:
        """Indexes the `live` rows (by default all), frees the others, and leaves room for `extra` more."""
        if live is None:
            live = np.ones(len(self), np.bool_)
        room = self._tally[_ROOM] = _with_spare(int(np.count_nonzero(live)) + extra)
        if room > len(self.view.rows):
            self._grow(room)
        free = np.flatnonzero(~live)[::-1]
        self.view.book["free"][: len(free)], self._tally[_FREE] = free, len(free)
        self.view = self.view._replace(slots=np.full(1 << (2 * room).bit_length(), NONE, np.int32))
        _index(self.view.slots, self.rows["key"].copy(), live)


_NO_BYTES = np.zeros(0, BYTE)


def _book_for(rows: Rows) -> Rows:
    return np.zeros(0 if rows.dtype == BYTE else len(rows), _BOOK)


def _with_spare(rows: int) -> int:
    return rows + max(rows // 2, _SPARE_ROWS)


def _copy(rows: Rows, to: Rows) -> None:
    """To the start of `to`, and as bytes, since numpy copies rows field by field."""
    to[: len(rows)].view(np.uint8)[:] = rows.view(np.uint8)


def blank(count: int, layout: np.dtype[Any]) -> Rows:
    """Rows of zeros. For a few wide rows, `np.zeros` takes several times as long."""
    return np.frombuffer(bytearray(count * layout.itemsize), layout)


@cache
def _opaque(size: int) -> np.dtype[np.void]:
    return np.dtype((np.void, size))


def _whole(rows: Rows) -> NDArray[np.void]:
    """The rows with no fields, which numpy would otherwise go through one by one."""
    return np.frombuffer(np.ascontiguousarray(rows), _opaque(rows.itemsize))


def take(rows: Rows, numbers: Sequence[int] | NDArray[np.integer]) -> Rows:
    """A copy of the numbered rows. It is many times faster than indexing."""
    return np.frombuffer(_whole(rows).take(np.asarray(numbers, np.int64)), rows.dtype)


def _format_of(layout: np.dtype[Any]) -> str:
    """The `struct` format that reads one row of this layout, and passes over its padding."""
    if layout.fields is None:
        return {"f8": "d", "i8": "q", "i4": "i", "b1": "?"}[layout.str[1:]]
    text, end = "", 0
    for kind, start, *_ in layout.fields.values():
        text, end = f"{text}{start - end}x{_format_of(kind)}", start + kind.itemsize
    return f"{text}{layout.itemsize - end}x"


@cache
def _reader_of(layout: np.dtype[Any]) -> struct.Struct:
    return struct.Struct(f"={_format_of(layout)}")


def values_of(rows: Rows) -> Iterator[tuple[Any, ...]]:
    """Each row's numbers, with those of nested fields in line. It is four times as fast as `tolist`."""
    return _reader_of(rows.dtype).iter_unpack(rows.tobytes())


def distinct(*numbers: NDArray[np.integer]) -> NDArray[np.int64]:
    """The sorted union of arrays of row numbers. `np.unique` hashes them, which takes longer."""
    ordered = np.sort(np.concatenate(numbers, dtype=np.int64))
    return ordered[np.diff(ordered, prepend=NONE) > 0]


def bytes_of(rows: Rows) -> NDArray[np.uint8]:
    """A view, with a line of bytes for each row."""
    return rows.view(np.uint8).reshape(len(rows), rows.dtype.itemsize)


def differing(one: Rows, other: Rows) -> NDArray[np.intp]:
    """The places at which two runs of as many rows have other bytes."""
    return np.flatnonzero(_whole(one) != _whole(other))


@inlined
def mark(table: View, row: int) -> None:
    """Notes that the row has changed, in a field that a replay leaves alone."""
    if not table.book[row].is_touched:
        table.book[row].is_touched = True
        tally = table.tally[0]
        table.book[tally.touched].touched = row
        tally.touched += 1


@seldom
def _journal(was: NDArray[np.uint8], row: int, tally: Row, journal: NDArray[np.uint8], written: Row) -> None:
    for byte in range(ENTRY_HEAD):
        journal[written.rows + byte] = (row << 8 | tally.number) >> 8 * byte
    for byte in range(tally.journalled_bytes):
        journal[written.rows + ENTRY_HEAD + byte] = was[byte]
    written.rows += ENTRY_HEAD + tally.journalled_bytes


@inlined
def touch(table: View, row: int) -> None:
    """Call it before changing the row, so that the journal can keep what it was."""
    tally = table.tally[0]
    if row < tally.journalled_rows and not table.book[row].is_journalled:
        table.book[row].is_journalled = True
        _journal(table.rows[row : row + 1].view(np.uint8), row, tally, table.journal, table.journal_tally[0])
    mark(table, row)


@inlined
def has_room(table: View, extra: int) -> bool:
    """`KeyedTable.has_room`, inside a kernel."""
    tally = table.tally[0]
    return tally.rows - tally.free + extra <= tally.room  # type: ignore[no-any-return]


@inlined
def _first_slot(slots: NDArray[np.int32], key: int) -> int:
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(mixed >> np.uint64(32)) & len(slots) - 1  # type: ignore[return-value]


@inlined
def _slot_of(table: View, key: int) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    slot = _first_slot(table.slots, key)
    while table.slots[slot] >= 0 and table.rows[table.slots[slot]].key != key:
        slot = (slot + 1) & len(table.slots) - 1
    return slot


@kernel
def _index(slots: NDArray[np.int32], keys: NDArray[np.int64], live: NDArray[np.bool_]) -> None:
    for row in range(len(live)):
        if live[row]:
            slot = _first_slot(slots, keys[row])
            while slots[slot] >= 0 and keys[slots[slot]] != keys[row]:
                slot = (slot + 1) & len(slots) - 1
            slots[slot] = row


@kernel
def _unindex(table: View, length: int) -> None:
    """Takes the last rows out in the reverse of the order that they came in, so no other has to move."""
    for row in range(table.tally[0].rows - 1, length - 1, -1):
        table.slots[_slot_of(table, table.rows[row].key)] = NONE


@inlined
def find(table: View, key: int) -> int:
    """The row of `key`, or NONE."""
    return np.int64(table.slots[_slot_of(table, key)])  # type: ignore[return-value]


@inlined
def insert(table: View, key: int) -> int:
    """A touched row for a key that `find` did not find. The caller sets every other field."""
    tally = table.tally[0]
    row = tally.rows
    if tally.free:
        tally.free -= 1
        row = np.int64(table.book[tally.free].free)
    else:
        tally.rows += 1
    touch(table, row)
    table.slots[_slot_of(table, key)] = row
    table.rows[row].key = key
    return row  # type: ignore[no-any-return]
