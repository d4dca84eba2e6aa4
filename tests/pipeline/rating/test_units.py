import numpy as np

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.rating.units import lean_of


@kernel
def leans(values):
    for at in range(len(values)):
        values[at] = lean_of(values[at])


def test_a_lean_is_half_the_hyperbolic_tangent_of_half_the_log_odds():
    log_odds = np.concatenate([np.linspace(0, 50, 100_001), [1e-300, 1e300, np.inf]])
    found, mirrored = log_odds.copy(), -log_odds
    leans(found), leans(mirrored)
    assert np.abs(found - np.tanh(log_odds / 2) / 2).max() < 1e-15
    assert np.array_equal(mirrored, -found)
    assert (found[0], found.max()) == (0, 0.5)
