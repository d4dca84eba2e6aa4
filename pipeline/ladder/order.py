"""The order in which a ladder's matches are rated, and when one is too old to join the end of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY

OLD_DAYS = 30


def in_rating_order(played_at: NDArray[np.int64], resorted: int) -> NDArray[np.int64]:
    """The first `resorted` matches go in order of time, and the others in order of arrival."""
    order = np.arange(len(played_at))
    if resorted > 0:
        order[:resorted] = np.argsort(played_at[:resorted], kind="stable")
    return order


def is_old(played_at: Any, clock: int) -> Any:
    """Rated after so many later matches, it would distort the ladder until a re-sort. One time, or many."""
    return played_at < clock - OLD_DAYS * DAY
