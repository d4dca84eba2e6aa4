"""Numbers for the names of maps, races, formats and statistics."""

from functools import lru_cache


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

    def numbers(self, labels: list[str]) -> tuple[list[int], int]:
        """Numbers new ones while there is room. Also says how many found none, and so have 0."""
        known, dropped = dict.fromkeys(labels, 0), set()
        for label in known:
            if (folded := fold(label)) not in self._numbers:
                if len(self.names) >= self.limit:
                    dropped.add(label)
                    continue
                self.names.append(" ".join(label.split()))
                self._numbers[folded] = len(self.names)
            known[label] = self._numbers[folded]
        return list(map(known.__getitem__, labels)), sum(map(dropped.__contains__, labels)) if dropped else 0
