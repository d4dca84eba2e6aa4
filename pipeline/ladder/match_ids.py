"""Every match id that a ladder has seen, packed end to end, with an exact index over them.

A dict would cost about 100 bytes a match, and seconds to fill when a rater takes a ladder over.
"""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.rating.tables import NONE, Roomy, Table

# Unknown outside the process, so that no one can send ids that all land in one slot. No result depends on it.
_SALT = np.random.default_rng().integers(2**63, dtype=np.uint64)


# Text, and where each id ends. A kernel takes a plain tuple several times faster than a named one.
Packed = tuple[NDArray[np.uint8], NDArray[np.uint32]]


def _pack(ids: list[str], start: int = 0) -> tuple[bytearray, NDArray[np.uint32]]:
    """Their text, and where each would end if it began at `start`."""
    encoded = list(map(str.encode, ids))
    ends = np.fromiter(accumulate(map(len, encoded), initial=start), np.uint32, len(ids) + 1)
    return bytearray().join(encoded), ends[1:]


class MatchIds:
    """Match number n has the n-th id."""

    def __init__(self, text: NDArray[np.uint8] | Roomy, ends: NDArray[np.uint32]) -> None:
        self.text = Table(text)
        self._ends = Table(np.ascontiguousarray(ends).copy())
        self._slots = np.full(1, NONE, np.int32)
        self._indexed = 0

    def find(self, ids: list[str]) -> NDArray[np.int64]:
        """Each id's match number, or NONE."""
        count = len(self._ends)
        if not (count and ids):  # spares a short command the loading of compiled code
            return np.full(len(ids), NONE, np.int64)
        if 2 * count >= len(self._slots):
            self._slots, self._indexed = np.full(1 << (2 * count).bit_length(), NONE, np.int32), 0
        (text, ends), found = _pack(ids), np.empty(len(ids), np.int64)
        known, wanted = (self.text.rows, self._ends.rows), (np.frombuffer(text, np.uint8), ends)
        _find_each(self._slots, _SALT, known, self._indexed, wanted, found)
        self._indexed = count
        return found

    def add(self, ids: list[str]) -> NDArray[np.uint32]:
        """Appends new ids, and returns where each ends."""
        text, ends = _pack(ids, len(self.text))
        self.text.extend_raw(text)
        self._ends.extend(ends)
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
def _span(ends: NDArray[np.uint32], at: int) -> slice:
    return slice(np.int64(ends[at - 1]) if at else 0, np.int64(ends[at]))


@inlined
def _first_slot(slots: NDArray[np.int32], salt: np.uint64, text: NDArray[np.uint8]) -> int:
    mixed = salt
    for byte in text:
        mixed = (mixed ^ np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return np.int64(mixed >> np.uint64(16)) & (len(slots) - 1)  # type: ignore[return-value]


@inlined
def _same(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    at = 0
    while at < len(one) == len(other) and one[at] == other[at]:
        at += 1
    return at == len(one) == len(other)


@kernel
def _find_each(
    slots: NDArray[np.int32],
    salt: np.uint64,
    ids: Packed,
    indexed: int,
    wanted: Packed,
    found: NDArray[np.int64],
) -> None:
    """First puts the `ids` that are not yet `indexed` in their slots."""
    (known, ends), (asked, asked_ends) = ids, wanted
    for match in range(indexed, len(ends)):
        slot = _first_slot(slots, salt, known[_span(ends, match)])
        while slots[slot] != NONE:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = match
    for at in range(len(found)):
        text = asked[_span(asked_ends, at)]
        slot = _first_slot(slots, salt, text)
        while slots[slot] != NONE and not _same(known[_span(ends, np.int64(slots[slot]))], text):  # type: ignore[arg-type]
            slot = (slot + 1) & (len(slots) - 1)
        found[at] = slots[slot]
