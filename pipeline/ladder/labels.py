"""Numbers for the names of maps, races, formats and statistics."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


@lru_cache(maxsize=16_384)
def fold(label: str) -> str:
    """Letter case and stray spaces make no difference."""
    return " ".join(label.split()).casefold()


class Labels:
    """`names` holds each label as first spelt, and grows in place. Numbers start at 1; 0 is none."""

    def __init__(self, names: list[str], limit: int) -> None:
        self.names, self.limit = names, limit
        self._numbers = {fold(name): number for number, name in enumerate(["", *names])}

    def find(self, label: str) -> int | None:
        return self._numbers.get(fold(label))

    def numbers(self, labels: list[str]) -> tuple[NDArray[np.uint16], int]:
        """Numbers new ones while there is room. Also says how many found none, and so have 0."""
        known = {}
        for label in dict.fromkeys(labels):
            if fold(label) not in self._numbers and len(self.names) < self.limit:
                self.names.append(" ".join(label.split()))
                self._numbers[fold(label)] = len(self.names)
            known[label] = self._numbers.get(fold(label), -1)
        numbers = np.fromiter(map(known.__getitem__, labels), np.int32, len(labels))
        return np.maximum(numbers, 0).astype(np.uint16), int(np.count_nonzero(numbers < 0))
