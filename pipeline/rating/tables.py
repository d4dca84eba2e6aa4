"""Growing arrays of fixed-size rows that remember what changed, so a commit writes only that."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import by_reference, inlined, kernel, prefetch

Rows: TypeAlias = NDArray[Any]  # a structured array
Row: TypeAlias = Any  # one of its rows; inside a kernel, its fields are attributes
Numbered: TypeAlias = Sequence[int]  # row numbers: a list of a few, or the `data` of an array of many
NONE = -1  # no row. A hot loop asks `row >= 0`, which spares it the check for an index from the end.
FEW = 64  # rows, which cost less one by one than as an array

_TALLY = np.dtype([("rows", "i8"), ("touched", "i8"), ("free", "i8")])
_ROWS, _TOUCHED, _FREE = range(3)
_SPARE_ROWS = 16  # so that a small table does not grow at every match


@by_reference
class View(NamedTuple):
    """A table as kernels see it. Valid until the table next grows."""

    rows: Rows
    tally: Rows
    is_touched: NDArray[np.bool_]
    touched: NDArray[np.int32]
    slots: NDArray[np.int32]  # a keyed table's open-addressing index
    free: NDArray[np.int32]  # a keyed table's rows that may be used again


class Roomy(NamedTuple):
    """`used` rows and then zeros, so that a large table that was just loaded need not be copied to grow."""

    rows: Rows
    used: int


class Table:
    """Rows by number. Whoever changes an existing row calls `touch`."""

    def __init__(self, given: Rows | Roomy) -> None:
        rows, used = given if isinstance(given, Roomy) else (given, len(given))
        nothing = np.zeros(0, np.int32)
        tally = np.array([(used, 0, 0)], _TALLY)
        self.view = View(
            rows, tally, np.zeros(len(rows), np.bool_), np.empty(len(rows), np.int32), nothing, nothing
        )
        self._saved, self.row_bytes = used, rows.itemsize
        self._look()

    def _look(self) -> None:
        """For a few rows, a call to numpy costs ten times what these do."""
        view = self.view
        self._tally, self._bytes = view.tally.view(np.int64).data, view.rows.view(np.uint8).data
        self._touched, self._is_touched = view.touched.data, view.is_touched.data

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, memoryview)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._look()

    def __len__(self) -> int:
        return self._tally[_ROWS]

    @property
    def rows(self) -> Rows:
        return self.view.rows[: self._tally[_ROWS]]

    def raw(self, start: int, stop: int) -> memoryview:
        """A view of those rows' bytes."""
        return self._bytes[start * self.row_bytes : stop * self.row_bytes]

    def raw_of(self, numbers: Numbered) -> bytes:
        """A copy of the numbered rows' bytes."""
        if len(numbers) > FEW:
            return take(self.rows, numbers).tobytes()
        every, size = self._bytes, self.row_bytes
        return b"".join([every[row * size : (row + 1) * size] for row in numbers])

    def reserve(self, extra: int) -> None:
        needed = self._tally[_ROWS] + extra
        if needed > len(self.view.rows):
            self._grow(_with_spare(needed))

    def _grow(self, capacity: int) -> None:
        touched = self.view.touched[: self._tally[_TOUCHED]]
        self.view = self.view._replace(
            rows=_widened(self.rows, capacity),
            is_touched=np.zeros(capacity, np.bool_),
            touched=_widened(touched, capacity),
        )
        self.view.is_touched[touched] = True
        self._look()

    def _lengthen(self, count: int) -> tuple[int, int]:
        stop = (start := self._tally[_ROWS]) + count
        if stop > len(self._touched):
            self._grow(_with_spare(stop))
        self._tally[_ROWS] = stop
        return start, stop

    def add(self, count: int) -> Rows:
        """Appends `count` rows of zeros, and returns them to be filled."""
        start, stop = self._lengthen(count)
        return self.view.rows[start:stop]

    def extend(self, rows: Rows) -> None:
        self.extend_raw(rows.view(np.uint8).data)

    def extend_raw(self, rows: bytes | bytearray | memoryview) -> None:
        if rows:
            start, stop = self._lengthen(len(rows) // (size := self.row_bytes))
            self._bytes[start * size : stop * size] = rows

    def touch(self, rows: NDArray[np.integer]) -> None:
        _touch_each(self.view, rows.astype(np.int64))

    def rewrite(self, start: int, rows: Rows) -> None:
        """Makes `rows` all that it has from `start` on, and touches only those that differ."""
        end = start + len(rows)
        if end < len(self):
            self.rows[end:].view(np.uint8)[:] = 0
            self._tally[_ROWS], self._saved = end, min(self._saved, end)
        shared = len(self) - start
        self.touch(start + differing(self.rows[start:], rows[:shared]))
        self.rows[start:].view(np.uint8)[:] = rows[:shared].view(np.uint8)
        self.extend(rows[shared:])

    def changes(self) -> tuple[Numbered, int, int]:
        """Since `mark_saved`: the old rows that changed, in order, and where the new rows start and stop."""
        if not (count := self._tally[_TOUCHED]):
            return (), self._saved, self._tally[_ROWS]
        old: Numbered = (
            np.sort(self.view.touched[:count]).data if count > FEW else sorted(self._touched[:count])
        )
        return old[: bisect_left(old, self._saved)], self._saved, self._tally[_ROWS]

    def mark_saved(self) -> None:
        self._saved = self._tally[_ROWS]
        if count := self._tally[_TOUCHED]:
            self._tally[_TOUCHED] = 0
            if count > FEW:
                self.view.is_touched[self.view.touched[:count]] = False
            else:
                for row in self._touched[:count]:
                    self._is_touched[row] = False


class KeyedTable(Table):
    """Rows that kernels find by their `key` field. The index is not stored."""

    def __init__(self, given: Rows | Roomy) -> None:
        super().__init__(given)
        self.view = self.view._replace(slots=np.full(1, NONE, np.int32))
        self._room = -1  # no index yet

    def rewrite(self, start: int, rows: Rows) -> None:
        super().rewrite(start, rows)
        self._room, self._tally[_FREE] = -1, 0

    def has_room(self, extra: int) -> bool:
        return self._tally[_ROWS] - self._tally[_FREE] + extra <= self._room

    def make_room(self, extra: int, live: NDArray[np.bool_] | None = None) -> None:
        """Indexes the `live` rows (by default all), frees the others, and leaves room for `extra` more."""
        if live is None:
            live = np.ones(len(self), np.bool_)
        self._room = _with_spare(int(np.count_nonzero(live)) + extra)
        if self._room > len(self.view.rows):
            self._grow(self._room)
        free = np.flatnonzero(~live)[::-1].astype(np.int32)
        slots = np.full(1 << (2 * self._room).bit_length(), NONE, np.int32)
        self.view = self.view._replace(slots=slots, free=free)
        self._tally[_FREE] = len(free)
        _index(self.view, live)


def take(rows: Rows, numbers: Sequence[int] | NDArray[np.integer]) -> Rows:
    """A copy of the numbered rows. As bytes, it is many times faster than indexing."""
    whole = rows.view(np.dtype((np.void, rows.dtype.itemsize)))
    return whole[np.asarray(numbers, np.int64)].view(rows.dtype)


def joined(parts: Iterable[Any], layout: np.dtype[Any]) -> Rows:
    """Runs of rows, or their bytes, end to end."""
    return np.frombuffer(bytearray().join(parts), layout)


def bytes_of(rows: Rows) -> NDArray[np.uint8]:
    """A view, with a line of bytes for each row."""
    return rows.view(np.uint8).reshape(len(rows), rows.dtype.itemsize)


def differing(one: Rows, other: Rows) -> NDArray[np.intp]:
    """The places at which two runs of as many rows have other bytes."""
    differs = np.empty(len(one), np.bool_)
    _compare(bytes_of(one), bytes_of(other), differs)
    return np.flatnonzero(differs)


@kernel
def _compare(one: NDArray[np.uint8], other: NDArray[np.uint8], differs: NDArray[np.bool_]) -> None:
    for row in range(len(one)):
        bits = np.uint8(0)
        for at in range(one.shape[1]):
            bits = np.uint8(bits | (one[row, at] ^ other[row, at]))
        differs[row] = bits != 0


def _with_spare(rows: int) -> int:
    return rows + max(rows // 2, _SPARE_ROWS)


def _widened(array: NDArray[Any], capacity: int) -> NDArray[Any]:
    wider = np.zeros(capacity, array.dtype)
    wider[: len(array)].view(np.uint8)[:] = array.view(np.uint8)  # as bytes: numpy copies rows field by field
    return wider


@inlined
def touch(table: View, row: int) -> None:
    if not table.is_touched[row]:
        table.is_touched[row] = True
        tally = table.tally[0]
        table.touched[tally.touched] = row
        tally.touched += 1


@kernel
def _touch_each(table: View, rows: NDArray[np.int64]) -> None:
    for row in rows:
        touch(table, row)


@inlined
def _first_slot(table: View, key: int) -> int:
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(mixed >> np.uint64(32)) & len(table.slots) - 1  # type: ignore[return-value]


@inlined
def expect(table: View, key: int, is_next: bool) -> None:
    """Starts to load what `find` will read: first the slot, and when that has had time to come, the row."""
    slot = _first_slot(table, key)
    if is_next:
        prefetch(table.rows, table.slots[slot])
        prefetch(table.rows, table.slots[slot] + 1)  # a row may end in the next line of the cache
    else:
        prefetch(table.slots, slot)


@inlined
def _slot_of(table: View, key: int) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    slot = _first_slot(table, key)
    while table.slots[slot] >= 0 and table.rows[table.slots[slot]].key != key:
        slot = (slot + 1) & len(table.slots) - 1
    return slot


@kernel
def _index(table: View, live: NDArray[np.bool_]) -> None:
    for row in range(len(live)):
        if live[row]:
            table.slots[_slot_of(table, table.rows[row].key)] = row


@inlined
def find(table: View, key: int) -> int:
    """The row of `key`, or NONE."""
    return np.int64(table.slots[_slot_of(table, key)])  # type: ignore[return-value]


@inlined
def insert(table: View, key: int) -> int:
    """A row for a key that `find` did not find. The caller sets every other field."""
    tally = table.tally[0]
    if tally.free:
        tally.free -= 1
        row = table.free[tally.free]
    else:
        row = tally.rows
        tally.rows += 1
    table.slots[_slot_of(table, key)] = row
    table.rows[row].key = key
    return row  # type: ignore[no-any-return]
