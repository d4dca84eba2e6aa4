"""Numbers for the names of maps, races and formats."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


@lru_cache(maxsize=16_384)
def fold(label: str) -> str:
    """Letter case and stray spaces make no difference."""
    return " ".join(label.split()).casefold()


class Labels:
    """`names` holds each label as first spelt, and grows in place. Numbers start at 1; 0 is none."""

    def __init__(self, field: str, names: list[str], limit: int) -> None:
        self.field, self.names, self.limit = field, names, limit
        self._numbers = {fold(name): number for number, name in enumerate(["", *names])}

    def find(self, label: str) -> int | None:
        return self._numbers.get(fold(label))

    def unknown(self, labels: Iterable[str]) -> dict[str, str]:
        """The labels that have no number, each as first spelt, by folded form."""
        new: dict[str, str] = {}
        for label in dict.fromkeys(labels):
            if fold(label) not in self._numbers:
                new.setdefault(fold(label), " ".join(label.split()))
        return new

    def add(self, unknown: dict[str, str]) -> None:
        for folded, name in unknown.items():
            self.names.append(name)
            self._numbers[folded] = len(self.names)

    def numbers(self, labels: list[str]) -> NDArray[np.uint16]:
        known = {label: self._numbers[fold(label)] for label in set(labels)}
        return np.fromiter(map(known.__getitem__, labels), np.uint16, len(labels))
