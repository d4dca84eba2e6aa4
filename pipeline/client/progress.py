"""How long work says how far it is, to whoever shows that."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass


@dataclass
class Progress:
    """Setting it costs next to nothing, since another thread draws it."""

    description: str
    total: float | None = None
    done: float = 0

    def advance(self, amount: float = 1) -> None:
        self.done += amount

    def update(self, done: float, total: float | None = None) -> None:
        self.done = done
        if total is not None:
            self.total = total

    def count_down(self, left: float) -> None:
        self.total = max(self.total or 0, left)
        self.done = self.total - left


# Given a description and a total, it shows the progress while a block runs.
Showing = Callable[[str, float | None], AbstractContextManager[Progress]]


def unshown(description: str, total: float | None = None) -> AbstractContextManager[Progress]:
    return nullcontext(Progress(description, total))
