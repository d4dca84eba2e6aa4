"""A queue's recent waits and lobbies, and how its promised chances have come true."""

import math
from collections import Counter, deque
from collections.abc import Hashable, Iterable

from ladderline.schemas.queues import Promised

PROMISE = 0.9  # the share of tickets to be placed within the target wait
BANDS = (0.52, 0.55, 0.6, 0.7, 1.0)  # of the favourite's chance
_MEMORY = 10  # target waits
_FADED = 0.1  # of one ticket or lobby
_WAITS = 1_000
_KINDS, _ALIKE = 10_000, 20  # kinds of ticket whose wait is known, and how many of each it is the mean of
_RESULTS = 2_000


class Figures:
    """Counts fade with time, so that a queue that falls idle stops reporting its last busy minute."""

    def __init__(self, target: float) -> None:
        self._target = target
        self._at: float | None = None
        self._on_time = self._lobbies = self._favourites = 0.0
        self._late: dict[str, float] = {}  # by reason
        self._waits: deque[tuple[float, float]] = deque(maxlen=_WAITS)  # when placed, and after how long
        self._usual: dict[Hashable, float] = {}
        self._seen: Counter[Hashable] = Counter()

    def advance(self, now: float) -> None:
        passed, self._at = 0.0 if self._at is None else max(0.0, now - self._at), now
        kept = math.exp(-passed / (_MEMORY * self._target))
        self._on_time, self._lobbies = self._on_time * kept, self._lobbies * kept
        self._favourites *= kept
        self._late = {reason: count * kept for reason, count in self._late.items() if count > _FADED / 10}
        while self._waits and self._waits[0][0] < now - _MEMORY * self._target:
            self._waits.popleft()

    def count_late(self, reason: str) -> None:
        self._late[reason] = self._late.get(reason, 0.0) + 1

    def count_lobby(self, favourite: float) -> None:
        self._lobbies, self._favourites = self._lobbies + 1, self._favourites + favourite

    def count_placed(self, kind: Hashable, waited: float, now: float) -> None:
        self._on_time += waited <= self._target
        self._waits.append((now, waited))
        self.count_wait(kind, waited)

    def count_wait(self, kind: Hashable, waited: float) -> None:
        """Counts the wait of a ticket that was placed or has expired."""
        if len(self._usual) >= _KINDS:
            self._usual, self._seen = {}, Counter()
        for alike in (kind, None):
            self._seen[alike] = seen = min(self._seen[alike] + 1, _ALIKE)
            usual = self._usual.get(alike, 0.0)
            self._usual[alike] = usual + (waited - usual) / seen

    def expected_wait(self, kind: Hashable) -> float:
        """The mean wait of the last tickets of that kind, or else of any kind, or else the target."""
        return self._usual.get(kind, self._usual.get(None, self._target))

    @property
    def on_time(self) -> float | None:
        due = self._on_time + sum(self._late.values())
        return self._on_time / due if due > _FADED else None

    @property
    def reason(self) -> str | None:
        """The commonest reason for being late, if too many have been."""
        is_kept = self.on_time is None or self.on_time >= PROMISE
        return None if is_kept else max(self._late, key=self._late.__getitem__)

    @property
    def wait_90(self) -> float | None:
        waits = sorted(waited for _, waited in self._waits)
        return waits[math.ceil(PROMISE * len(waits)) - 1] if waits else None

    @property
    def favourite(self) -> float | None:
        return self._favourites / self._lobbies if self._lobbies > _FADED else None


def add_results(bands: list[Promised], results: Iterable[tuple[float, float]]) -> list[Promised]:
    """The bands with more results, each a favourite's chance and 1, ½ or 0 for how they did."""
    bands = bands or [Promised(up_to) for up_to in BANDS]
    for chance, won in results:
        band = next((band for band in bands if chance <= band.up_to), bands[-1])
        band.lobbies += 1
        band.promised += (chance - band.promised) / band.lobbies
        band.won += (won - band.won) / band.lobbies
    kept = _RESULTS / max(_RESULTS, sum(band.lobbies for band in bands))
    for band in bands:
        band.lobbies *= kept
    return bands
