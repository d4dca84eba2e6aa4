"""Chooses the few ladders whose heads show whether Redis has lost anything."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable

_LATEST = 2  # of each server
_OTHERS = 4  # of the rest, in turn


class AuditSample:
    """A server that loses a write loses every later one. So a ladder written long ago is safe for as long as
    the one written last is.
    """

    def __init__(self, node_of: Callable[[str], str]) -> None:
        self._node_of = node_of
        self._written: dict[str, None] = {}  # since the last audit, the latest last
        self._latest: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_LATEST))
        self._others: list[str] = []

    def wrote(self, ladder: str) -> None:
        self._written.pop(ladder, None)
        self._written[ladder] = None

    def next(self, ladders: Iterable[str]) -> set[str]:
        """Those to check now, out of all the `ladders`."""
        self._others = self._others or list(ladders)
        chosen = {*self._written, *self._others[-_OTHERS:]}.union(*self._latest.values())
        del self._others[-_OTHERS:]
        for ladder in self._written:
            self._latest[self._node_of(ladder)].append(ladder)
        self._written = {}
        return chosen
