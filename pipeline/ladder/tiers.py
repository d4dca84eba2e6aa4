"""Tiers by name: which one a player holds, and how far the next is."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.schemas.model import ModelSettings

DEFAULT_TIERS = {
    "Iron": 900,
    "Bronze II": 1000,
    "Bronze I": 1100,
    "Silver II": 1200,
    "Silver I": 1300,
    "Gold II": 1400,
    "Gold I": 1500,
    "Platinum II": 1600,
    "Platinum I": 1700,
    "Diamond II": 1800,
    "Diamond I": 1900,
    "Master": 2000,
    "Grandmaster": 2100,
}
NO_TIER = -1


class Stand(NamedTuple):
    """Columns that say where players stand. They are log-odds, and floors as stored."""

    rating: NDArray[Any]
    floor: NDArray[Any]
    skill: NDArray[Any]
    deviation: NDArray[Any]
    settled: NDArray[np.bool_]


class Tiers:
    """Numbered from the lowest, which also holds everyone below it."""

    def __init__(self, settings: ModelSettings) -> None:
        self.by_name = dict(sorted((settings.tiers or DEFAULT_TIERS).items(), key=lambda tier: tier[1]))
        self._width, self._earned = settings.tier_width, settings.non_demotion
        self._starts = np.array(list(self.by_name.values()), np.float64)
        self._names = np.array([*self.by_name, None], object)

    def held(
        self, rating: NDArray[Any], deviation: NDArray[Any], floor: NDArray[Any], settled: NDArray[Any]
    ) -> NDArray[np.int64]:
        """From points. It is the floor's; with none yet, the one that a win would secure."""
        floored = floor != NO_FLOOR
        standing = np.where(floored, floor, self._sure(rating, deviation) // self._width * self._width)
        return np.where(floored | settled, self._starts[1:].searchsorted(standing, "right"), NO_TIER)

    def _sure(self, rating: NDArray[Any], deviation: NDArray[Any]) -> NDArray[Any]:
        return rating - deviation if self._earned else rating

    def names(self, held: NDArray[np.int64]) -> list[Any]:
        return self._names[held].tolist()  # type: ignore[no-any-return]

    def ahead(
        self, held: NDArray[np.int64], rating: NDArray[Any], deviation: NDArray[Any]
    ) -> tuple[NDArray[Any], ...]:
        """The next tier or NO_TIER, the rating that earns it, and the share of the way there."""
        following = np.where((held == NO_TIER) | (held + 1 == len(self._starts)), NO_TIER, held + 1)
        boundary = np.ceil(self._starts[following] / self._width) * self._width
        needed, start = rating + boundary - self._sure(rating, deviation), self._starts[held]
        return following, needed, np.clip((rating - start) / np.maximum(needed - start, 1), 0, 1)
