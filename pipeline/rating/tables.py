"""Growing arrays of fixed-size rows that remember what changed, so a commit writes only that."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import by_reference, inlined, kernel, prefetch

Rows: TypeAlias = NDArray[Any]  # a structured array
Row: TypeAlias = Any  # one of its rows; inside a kernel, its fields are attributes
NONE = -1  # no row. A hot loop asks `row >= 0`, which spares it the check for an index from the end.

_TALLY = np.dtype([("rows", "i8"), ("touched", "i8"), ("free", "i8")])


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
        self._saved = used

    def __len__(self) -> int:
        return int(self.view.tally["rows"][0])

    @property
    def rows(self) -> Rows:
        return self.view.rows[: len(self)]

    def reserve(self, extra: int) -> None:
        needed = len(self) + extra
        if needed > len(self.view.rows):
            self._grow(needed + needed // 2)

    def _grow(self, capacity: int) -> None:
        view = self.view
        self.view = view._replace(
            rows=_widened(self.rows, capacity),
            is_touched=_widened(view.is_touched[: self._saved], capacity),
            touched=_widened(view.touched[: view.tally["touched"][0]], capacity),
        )
        self.view.is_touched[self.view.touched[: view.tally["touched"][0]]] = True

    def add(self, count: int) -> Rows:
        """Appends `count` rows of zeros, and returns them to be filled."""
        self.reserve(count)
        start = len(self)
        self.view.tally["rows"] = start + count
        return self.view.rows[start : start + count]

    def extend(self, rows: Rows) -> None:
        self.add(len(rows)).view(np.uint8)[:] = rows.view(np.uint8)

    def touch(self, rows: NDArray[np.integer]) -> None:
        _touch_each(self.view, rows.astype(np.int64))

    def rewrite(self, start: int, rows: Rows) -> None:
        """Makes `rows` all that it has from `start` on, and touches only those that differ."""
        end = start + len(rows)
        if end < len(self):
            self.rows[end:].view(np.uint8)[:] = 0
            self.view.tally["rows"], self._saved = end, min(self._saved, end)
        shared = len(self) - start
        self.touch(start + differing(self.rows[start:], rows[:shared]))
        self.rows[start:].view(np.uint8)[:] = rows[:shared].view(np.uint8)
        self.extend(rows[shared:])

    def changes(self) -> tuple[NDArray[np.int32], int]:
        """Since `mark_saved`: the old rows that changed, in order, and where the new rows start."""
        touched = self.view.touched[: self.view.tally["touched"][0]]
        return np.sort(touched[touched < self._saved]), self._saved

    def mark_saved(self) -> None:
        view = self.view
        view.is_touched[view.touched[: view.tally["touched"][0]]] = False
        view.tally["touched"] = 0
        self._saved = len(self)


class KeyedTable(Table):
    """Rows that kernels find by their `key` field. The index is not stored."""

    def __init__(self, given: Rows | Roomy) -> None:
        super().__init__(given)
        self.view = self.view._replace(slots=np.full(1, NONE, np.int32))
        self._room = -1  # no index yet

    def rewrite(self, start: int, rows: Rows) -> None:
        super().rewrite(start, rows)
        self._room, self.view.tally["free"] = -1, 0

    def has_room(self, extra: int) -> bool:
        tally = self.view.tally[0]
        return bool(tally["rows"] - tally["free"] + extra <= self._room)

    def make_room(self, extra: int, live: NDArray[np.bool_] | None = None) -> None:
        """Indexes the `live` rows (by default all), frees the others, and leaves room for `extra` more."""
        if live is None:
            live = np.ones(len(self), np.bool_)
        needed = int(live.sum()) + extra
        self._room = needed + needed // 2
        if self._room > len(self.view.rows):
            self._grow(self._room)
        free = np.flatnonzero(~live)[::-1].astype(np.int32)
        slots = np.full(1 << (2 * self._room).bit_length(), NONE, np.int32)
        self.view = self.view._replace(slots=slots, free=free)
        self.view.tally["free"] = len(free)
        _index(self.view, live)


def take(rows: Rows, numbers: Sequence[int] | NDArray[np.integer]) -> Rows:
    """A copy of the numbered rows. As bytes, it is many times faster than indexing."""
    whole = rows.view(np.dtype((np.void, rows.dtype.itemsize)))
    return whole[np.asarray(numbers, np.int64)].view(rows.dtype)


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
