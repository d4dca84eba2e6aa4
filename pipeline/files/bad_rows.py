"""Rows that cannot be read. All of them are found before a file is refused, or read without them."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from ladderline.schemas.errors import InputError

LISTED = 20


class BadRows(InputError):
    """`causes` are the first few rows', by line. Skipping leaves out `dropped`, perhaps whole matches."""

    def __init__(self, name: str, unit: str, lines: NDArray[np.int64], causes: Mapping[int, str]) -> None:
        super().__init__(name, unit, lines, causes)
        self.name, self.unit = name, unit
        self.lines = self.dropped = np.unique(lines)
        self.causes = dict(sorted(causes.items())[:LISTED])
        self.skippable = True

    @classmethod
    def of(cls, name: str, unit: str, causes: Mapping[int, str]) -> "BadRows":
        return cls(name, unit, np.array(list(causes), np.int64), causes)

    def after(self, earlier: "BadRows | None") -> "BadRows":
        if earlier is None:
            return self
        both = BadRows(
            self.name, self.unit, np.append(earlier.lines, self.lines), self.causes | earlier.causes
        )
        both.dropped = np.union1d(earlier.dropped, self.dropped)
        return both

    def listing(self) -> list[str]:
        return [f"{self.name}, {self.unit} {line}: {cause}" for line, cause in self.causes.items()]

    def _tally(self) -> str:
        shown = f" (the first {LISTED} are listed)" if len(self.lines) > LISTED else ""
        return f"{len(self.lines):,} bad row{'s' * (len(self.lines) > 1)}{shown}"

    def summary(self) -> str:
        return (
            f"{self.name}: {self._tally()}"
            + "; fix them, or go on without them with --skip-bad-rows" * self.skippable
        )

    def __str__(self) -> str:
        if len(self.lines) == 1:
            return self.listing()[0] + " (--skip-bad-rows goes on without this row)" * self.skippable
        return "\n".join([*self.listing(), self.summary()])

    def settle(self, skip: bool, note: Callable[[str], None], *, any_left: bool = True) -> None:
        """Refuses the file, or says what was skipped."""
        self.skippable = any_left or not skip
        if not (skip and any_left):
            raise self from None
        for line in self.listing():
            note(line)
        others = len(self.dropped) - len(self.lines)
        note(
            f"{self.name}: skipped {self._tally()}"
            + f", and {others:,} more of the same matches" * bool(others)
        )
