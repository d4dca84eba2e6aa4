import math

import numpy as np
import pytest

from ladderline.pipeline.evaluation.scoring import difference, log_losses, score


def test_scores_match_arithmetic():
    scores = score(np.array([0.82, 0.18, 0.62, 0.5]), np.array([1, 1, 0.5, 0]), {})
    assert scores.log_loss == pytest.approx(-math.log(0.82 * 0.18 * math.sqrt(0.62 * 0.38) * 0.5) / 4)
    assert scores.brier == pytest.approx((0.18**2 + 0.82**2 + 0.12**2 + 0.5**2) / 4)
    assert scores.accuracy == (1 + 0 + 0.5) / 3
    assert [(band.low, band.matches, band.observed) for band in scores.calibration] == [
        (0.5, 1, 0.5),
        (0.6, 1, 0.5),
        (0.8, 2, 0.5),
    ]
    assert scores.calibration_error == pytest.approx((0 + 0.12 + 2 * 0.32) / 4)


def test_a_certain_and_wrong_prediction_has_a_finite_loss():
    assert log_losses(np.array([0.0, 1.0]), np.array([1.0, 0.0])) == pytest.approx(
        12 * math.log(10), rel=1e-4
    )


def test_nothing_but_draws_has_no_accuracy():
    assert score(np.array([0.6]), np.array([0.5]), {}).accuracy is None


def test_the_interval_counts_days_and_not_matches():
    by_day = np.random.default_rng(1).normal(size=400)
    gap = difference(np.repeat(by_day, 50), np.zeros(20_000), np.repeat(np.arange(400), 50))
    reach = 1.96 * by_day.std() / 20
    assert gap.log_loss == pytest.approx(by_day.mean())
    assert (gap.low, gap.high) == pytest.approx(
        (by_day.mean() - reach, by_day.mean() + reach), abs=reach / 10
    )


def test_a_few_days_give_no_interval():
    gap = difference(np.ones(8), np.zeros(8), np.arange(8) // 2)
    assert (gap.log_loss, gap.low, gap.high) == (1, None, None)
