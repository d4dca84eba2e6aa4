import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from ladderline.pipeline.evaluation.scoring import log_losses
from ladderline.pipeline.evaluation.tuning import Knob, fit_settings
from tests.support.duels import win

KNOBS = {"x": Knob(1, 0.01, 100), "y": Knob(1, 0.01, 100)}


def problem(count):
    """A logistic regression whose true weights are 3 and 0.2."""
    random = np.random.default_rng(2)
    x, y = random.normal(size=(2, count))
    return lambda values: expit(values["x"] * x + values["y"] * y), win(random, 3 * x + 0.2 * y)


@pytest.mark.parametrize(("count", "freedom"), [(5_000, 3.0), (30, 0.3)])
def test_it_finds_what_scipy_finds(count, freedom):
    predict, outcomes = problem(count)

    def cost(logs):
        predictions = predict(dict(zip("xy", np.exp(logs), strict=True)))
        return log_losses(predictions, outcomes).sum() + logs @ logs / (2 * freedom**2)

    found = fit_settings(predict, outcomes, KNOBS, freedom)
    assert list(found.values()) == pytest.approx(np.exp(minimize(cost, [0, 0]).x), rel=0.03)


def test_a_setting_stays_within_its_bounds_and_the_others_still_fit():
    predict, outcomes = problem(5_000)
    found = fit_settings(predict, outcomes, KNOBS | {"x": Knob(1, 0.01, 1.5)}, 3)
    best = minimize(lambda y: log_losses(predict({"x": 1.5, "y": y[0]}), outcomes).sum(), [0.2]).x[0]
    assert found == pytest.approx({"x": 1.5, "y": best}, abs=0.02)


def test_a_setting_that_is_off_or_has_no_effect_is_left_exactly_as_it_was():
    knobs = KNOBS | {"y": Knob(0, 0.01, 100), "unused": Knob(0.123456, 1, 100)}
    found = fit_settings(*problem(5_000), knobs, 3)
    assert (found["y"], found["unused"]) == (0, 0.123456)
    assert found["x"] == pytest.approx(3, abs=0.2)
