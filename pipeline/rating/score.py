"""The protected score: θ, held above its floor by the paper's barrier."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.units import POINTS, to_log_odds, to_points


def scores(rating: NDArray[Any], floor: NDArray[Any], barrier: float) -> NDArray[np.float64]:
    """Scores in points, from θ and floors: the root of (θ − score) + λ/(score − floor) = 0.

    A score rises with θ and never reaches its floor. Each branch is the form that does not cancel.
    """
    rating = rating.astype(np.float64)
    above = rating - to_log_odds(floor.astype(np.float64))
    reach = np.sqrt(above * above + 4 * barrier) + np.abs(above)
    margin = np.where(above > 0, reach / 2, 2 * barrier / reach)
    return np.where(floor == NO_FLOOR, to_points(rating), floor + POINTS * margin)
