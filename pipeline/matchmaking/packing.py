"""Fills a lobby's sides exactly with whole parties."""

from collections.abc import Sequence
from functools import lru_cache

_MOST_STEPS = 5_000  # packing is NP-hard; only dozens of large, unlike parties come near this


def pack(sizes: Sequence[int], team_size: int, sides: int) -> list[list[int]] | None:
    """Places in `sizes` for each side, or None if no way was found.

    The first party is always taken, and earlier ones sooner than later ones.
    """
    waiting: dict[int, list[int]] = {}
    for place in reversed(range(len(sizes))):
        waiting.setdefault(sizes[place], []).append(place)
    seated = [waiting[sizes[0]].pop()]
    tried: set[tuple[int, ...]] = set()

    def fill(filled: int) -> bool:
        if filled == team_size * sides:
            return True
        # Parties of one size are alike here, so the numbers left say all that matters.
        left = tuple(map(len, waiting.values()))
        if left in tried or len(tried) > _MOST_STEPS:
            return False
        tried.add(left)
        room = team_size - filled % team_size
        for place in sorted(queue[-1] for size, queue in waiting.items() if queue and size <= room):
            seated.append(waiting[sizes[place]].pop())
            if fill(filled + sizes[place]):
                return True
            waiting[sizes[place]].append(seated.pop())
        return False

    if not fill(sizes[0]):
        return None
    packed: list[list[int]] = [[] for _ in range(sides)]
    filled = 0
    for place in seated:
        packed[filled // team_size].append(place)
        filled += sizes[place]
    return packed


@lru_cache(4_096)
def can_pack(first: int, counts: tuple[tuple[int, int], ...], team_size: int, sides: int) -> bool:
    """Whether a party of `first` can be given a lobby from others, which are counted as (size, how many)."""
    others = [size for size, count in sorted(counts, reverse=True) for _ in range(count)]
    return first + sum(others) >= team_size * sides and pack([first, *others], team_size, sides) is not None
