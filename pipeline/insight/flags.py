"""Two signs that an account deserves an operator's look. They change no rating."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.tables import Row, Rows

FARMING_MATCHES = 20
FARMING_OPPONENTS = 3.0
SMURF_FIRST_MATCH = 10  # before that, one upset is enough to pass SMURF_ERRORS
SMURF_MATCHES = 50
SMURF_DAYS = 90  # an older account is no new one, however seldom it plays
FOUNDING_DAYS = 7  # when a ladder starts, every account is new
SMURF_ERRORS = 2.25
SMURF_SPREADS = 2.25  # standard deviations of the established players' skills
FEWEST_ESTABLISHED = 20


def farming(season_matches: NDArray[Any], entropy: NDArray[Any]) -> NDArray[np.bool_]:
    """Many matches against, in effect, fewer than three opponents.

    In a club too small to offer many, the limit is half of the opponents that there are.
    """
    available = np.count_nonzero(season_matches) - 1
    opponents = np.exp(entropy) + 1e-9  # exactly three is not fewer
    return np.asarray(
        (season_matches >= FARMING_MATCHES) & (opponents < min(FARMING_OPPONENTS, available / 2))
    )


def smurf(
    players: Rows, ladder: Row, matches: NDArray[Any], excess: NDArray[Any], variance: NDArray[Any]
) -> NDArray[np.bool_]:
    """A young account that is too good: for luck, or beside the established players.

    `excess` is Σ(y − p). The filter catches up with a smurf within a few matches, after which the excess
    stops growing, so that test alone finds few. Strength that a seed announced is no surprise.
    """
    young = (matches >= SMURF_FIRST_MATCH) & (matches + players["seed_matches"] < SMURF_MATCHES)
    young &= (players["first_played"] >= ladder["clock"] - SMURF_DAYS * DAY) & ~players["bot"]
    young &= players["first_played"] >= ladder["started"] + FOUNDING_DAYS * DAY
    too_good = excess > SMURF_ERRORS * np.sqrt(variance)
    established = players["skill"][matches >= SMURF_MATCHES]
    if len(established) >= FEWEST_ESTABLISHED:
        usual = np.fmax(established.mean(), players["seed"] + players["seed_shift"])
        too_good |= players["skill"] - players["deviation"] > usual + SMURF_SPREADS * established.std()
    return np.asarray(young & too_good)
