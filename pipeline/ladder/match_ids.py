"""Every match id that a ladder has seen, packed end to end, with an exact index over them.

A dict would cost about 100 bytes a match, and seconds to fill when a rater takes a ladder over.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.rating.tables import NONE, Roomy, Table

# Unknown outside the process, so that no one can send ids that all land in one slot. No result depends on it.
_SALT = np.random.default_rng().integers(2**63, dtype=np.uint64)


class Packed(NamedTuple):
    text: NDArray[np.uint8]
    ends: NDArray[np.uint32]


def pack(ids: list[str]) -> Packed:
    encoded = list(map(str.encode, ids))
    ends = np.cumsum(np.fromiter(map(len, encoded), np.uint32, len(ids)), dtype=np.uint32)
    return Packed(np.frombuffer(bytearray(b"".join(encoded)), np.uint8), ends)


class MatchIds:
    """Match number n has the n-th id."""

    def __init__(self, text: NDArray[np.uint8] | Roomy, ends: NDArray[np.uint32]) -> None:
        self.text = Table(text)
        self._ends = Table(np.ascontiguousarray(ends).copy())
        self._slots = np.full(1, NONE, np.int32)
        self._indexed = 0

    def _packed(self) -> Packed:
        return Packed(self.text.rows, self._ends.rows)

    def find(self, ids: list[str]) -> NDArray[np.int64]:
        """Each id's match number, or NONE."""
        count = len(self._ends)
        if not (count and ids):  # spares a short command the loading of compiled code
            return np.full(len(ids), NONE, np.int64)
        if 2 * count >= len(self._slots):
            self._slots, self._indexed = np.full(1 << (2 * count).bit_length(), NONE, np.int32), 0
        _index(self._slots, _SALT, self._packed(), self._indexed)
        self._indexed = count
        found = np.empty(len(ids), np.int64)
        _find_each(self._slots, _SALT, self._packed(), pack(ids), found)
        return found

    def add(self, ids: list[str]) -> NDArray[np.uint32]:
        """Appends new ids, and returns where each ends."""
        text, ends = pack(ids)
        ends += len(self.text)
        self.text.add(len(text))[:] = text
        self._ends.add(len(ends))[:] = ends
        return ends

    def take(self, matches: NDArray[np.int64]) -> list[str]:
        ends, text = self._ends.rows, memoryview(self.text.rows)  # type: ignore[arg-type]
        starts = np.where(matches > 0, ends[matches - 1], 0).tolist()
        return [
            str(text[start:end], "utf-8") for start, end in zip(starts, ends[matches].tolist(), strict=True)
        ]

    def __getitem__(self, match: int) -> str:
        ends = self._ends.rows
        return self.text.rows[ends[match - 1] if match else 0 : ends[match]].tobytes().decode()


@inlined
def _span(ids: Packed, at: int) -> tuple[int, int]:
    return np.int64(ids.ends[at - 1]) if at else 0, np.int64(ids.ends[at])  # type: ignore[return-value]


@inlined
def _first_slot(slots: NDArray[np.int32], salt: np.uint64, ids: Packed, at: int) -> int:
    start, end = _span(ids, at)
    mixed = salt
    for byte in ids.text[start:end]:
        mixed = (mixed ^ np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return np.int64(mixed >> np.uint64(16)) & (len(slots) - 1)  # type: ignore[return-value]


@inlined
def _same(ids: Packed, match: int, wanted: Packed, at: int) -> bool:
    (start, end), (other, other_end) = _span(ids, match), _span(wanted, at)
    while start < end and other < other_end and ids.text[start] == wanted.text[other]:
        start, other = start + 1, other + 1
    return start == end and other == other_end


@kernel
def _index(slots: NDArray[np.int32], salt: np.uint64, ids: Packed, start: int) -> None:
    for match in range(start, len(ids.ends)):
        slot = _first_slot(slots, salt, ids, match)
        while slots[slot] != NONE:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = match


@kernel
def _find_each(
    slots: NDArray[np.int32], salt: np.uint64, ids: Packed, wanted: Packed, found: NDArray[np.int64]
) -> None:
    for at in range(len(found)):
        slot = _first_slot(slots, salt, wanted, at)
        while slots[slot] != NONE and not _same(ids, np.int64(slots[slot]), wanted, at):  # type: ignore[arg-type]
            slot = (slot + 1) & (len(slots) - 1)
        found[at] = slots[slot]
