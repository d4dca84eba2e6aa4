"""Two signs that an account deserves an operator's look. They change no rating."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FARMING_MATCHES = 20
FARMING_OPPONENTS = 3.0
SMURF_MATCHES = 50
SMURF_ERRORS = 3.0


def farming(season_matches: NDArray[Any], entropy: NDArray[Any]) -> NDArray[np.bool_]:
    """Many matches against, in effect, fewer than three opponents.

    In a club too small to offer many, the limit is half of the opponents that there are.
    """
    available = np.count_nonzero(season_matches) - 1
    opponents = np.exp(entropy) + 1e-9  # exactly three is not fewer
    return np.asarray(
        (season_matches >= FARMING_MATCHES) & (opponents < min(FARMING_OPPONENTS, available / 2))
    )


def smurf(matches: NDArray[Any], excess: NDArray[Any], variance: NDArray[Any]) -> NDArray[np.bool_]:
    """A young account whose wins above expectation (`excess`) are too many for luck."""
    return np.asarray((matches < SMURF_MATCHES) & (excess > SMURF_ERRORS * np.sqrt(variance)))
