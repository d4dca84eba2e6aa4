"""The two metrics that come straight from a player's row."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.rating.units import POINTS


def momentum(players: Rows) -> NDArray[np.float64]:
    """Form as of the player's latest match, from 0 to 100."""
    return np.asarray(50 + 50 * np.tanh(players["form"] / 2))


def stability(players: Rows) -> NDArray[np.float64]:
    """From 0 to 100: high for a player with many matches and a small deviation."""
    sureness = np.maximum(0, 1 - POINTS * players["deviation"] / 350)
    return np.asarray(100 * (1 - np.exp(-players["matches"] / 20)) * sureness)
