"""Every match id that a ladder has seen, packed end to end, with an exact index over them.

A dict would cost about 100 bytes a match, and seconds to fill when a rater takes a ladder over.
"""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.rating.tables import NONE, Table
from ladderline.schemas import limits

NO_ROOM, BARRED = -2, -3  # for a new match: on a ladder that is full, and one that may not be added

# Unknown outside the process, so that no one can send ids that all land in one slot. No result depends on it.
_SALT = int(np.random.default_rng().integers(2**63))

_Bytes = NDArray[np.uint8]


class MatchIds:
    """Match number n has the n-th id."""

    def __init__(self, text: Table, ends: NDArray[np.uint32]) -> None:
        self.text, self.ends = text, Table(ends.copy())
        self._slots = np.full(1, NONE, np.int32)
        self._indexed = 0

    def find(self, ids: list[str]) -> NDArray[np.int64]:
        """Each id's match number, or NONE."""
        if not (len(self.ends) and ids):  # spares a short command the loading of compiled code
            return np.full(len(ids), NONE, np.int64)
        return np.maximum(self.claim(ids, [0] * len(ids), 0), NONE)

    def claim(self, ids: list[str], sizes: list[int], seats: int) -> NDArray[np.int64]:
        """As `find`, but an id that is not found is added, and so is found if it comes again.

        `sizes` are the matches' players, of whom there is room for `seats` more. Past a limit, gives NO_ROOM.
        An id whose size is given as 0 is only looked for, and gives BARRED if it is not found.
        """
        encoded, count = list(map(str.encode, ids)), len(self.ends)
        if 2 * (count + len(ids)) >= len(self._slots):
            self._slots, self._indexed = (
                np.full(1 << (2 * (count + len(ids))).bit_length(), NONE, np.int32),
                0,
            )
        given, found = bytearray().join(encoded), np.empty(len(ids), np.int64)
        added, length = _claim(
            (self.text.reserve(len(given)), self.ends.reserve(len(ids)), self._slots),
            (np.frombuffer(given, np.uint8), np.array([*map(len, encoded), *sizes], np.int64), found),
            (self._indexed, count, _SALT),
            (limits.MATCHES, limits.MATCH_ID_TOTAL_BYTES - limits.ID_BYTES, seats - limits.PARTICIPANTS),
        )
        self.ends.lengthen(added)
        self.text.lengthen(length)
        self._indexed = count + added
        return found

    def take(self, matches: NDArray[np.int64]) -> list[str]:
        ends, text = self.ends.rows, memoryview(self.text.rows)  # type: ignore[arg-type]
        starts = np.where(matches > 0, ends[matches - 1], 0).tolist()
        return [
            str(text[start:end], "utf-8") for start, end in zip(starts, ends[matches].tolist(), strict=True)
        ]

    def __getitem__(self, match: int) -> str:
        return self.take(np.array([match]))[0]


@inlined
def _start_of(ends: NDArray[np.uint32], match: int) -> int:
    return np.int64(ends[match - 1]) if match else 0  # type: ignore[return-value]


@inlined
def _slot_of(known: tuple[_Bytes, NDArray[np.uint32], NDArray[np.int32]], salt: int, wanted: _Bytes) -> int:
    """The slot that holds the `wanted` id, or the empty one where it belongs."""
    (text, ends, slots), mixed = known, np.uint64(salt)
    for byte in wanted:
        mixed = (mixed ^ np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    slot = int(np.int64(mixed >> np.uint64(16))) & (len(slots) - 1)
    while slots[slot] != NONE:
        start, same = _start_of(ends, slots[slot]), 0
        if ends[slots[slot]] - start == len(wanted):
            while same < len(wanted) and text[start + same] == wanted[same]:
                same += 1
            if same == len(wanted):
                break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _claim(
    known: tuple[_Bytes, NDArray[np.uint32], NDArray[np.int32]],
    wanted: tuple[_Bytes, NDArray[np.int64], NDArray[np.int64]],
    counts: tuple[int, int, int],
    most: tuple[int, int, int],
) -> tuple[int, int]:
    """Says how many ids and bytes it added. A kernel takes plain tuples faster than named ones."""
    (text, ends, slots), (given, lengths_then_sizes, found) = known, wanted
    (indexed, first, salt), (most_matches, most_bytes, seats) = counts, most
    for match in range(indexed, first):
        slots[_slot_of(known, salt, text[_start_of(ends, match) : np.int64(ends[match])])] = match
    count, end, read = first, _start_of(ends, first), 0
    for at in range(len(found)):
        match_id = given[read : read + lengths_then_sizes[at]]
        read, slot = read + len(match_id), _slot_of(known, salt, match_id)
        found[at] = slots[slot]
        if found[at] == NONE and not lengths_then_sizes[len(found) + at]:
            found[at] = BARRED
        elif found[at] == NONE and (count >= most_matches or end > most_bytes or seats < 0):
            found[at] = NO_ROOM
        elif found[at] == NONE:
            for byte in match_id:
                text[end], end = byte, end + 1
            slots[slot], ends[count] = count, end
            count, seats = count + 1, seats - lengths_then_sizes[len(found) + at]
    return count - first, end - _start_of(ends, first)
