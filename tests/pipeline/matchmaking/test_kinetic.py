import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from ladderline.pipeline.matchmaking.kinetic import all_meet, energy, evolve, forecast, within

BELL = norm.ppf(np.linspace(0.005, 0.995, 120), scale=0.7)


def test_when_all_meet_all_ratings_approach_strengths():
    strength = np.array([-1.5, -0.5, 0.5, 1.5])
    ratings = evolve(np.zeros(4), strength, all_meet, np.array([5.0]))
    assert ratings[0] == pytest.approx([-1.106787, -0.383957, 0.383957, 1.106787], abs=1e-6)
    assert energy(ratings, strength) == pytest.approx([0.084041], abs=1e-6)


def test_islands_settle_each_off_by_its_own_constant():
    ratings = evolve(
        np.array([-1.0, -1, 1, 1]), np.array([-0.25, 0.25, -0.5, 0]), within(1), np.array([500.0])
    )
    assert ratings[0] == pytest.approx([-1.25, -0.75, 0.75, 1.25], abs=1e-6)


def test_a_ladder_can_split_by_itself():
    early, late = evolve(np.zeros(4), np.array([-1.25, -0.75, 0.75, 1.25]), within(1), np.array([5.0, 2_000]))
    assert early == pytest.approx([-0.620017, -0.367162, 0.367162, 0.620017], abs=1e-6)
    assert late == pytest.approx([-1, -0.5, 0.5, 1], abs=1e-5)


@settings(max_examples=20)
@given(st.integers(0, 1_000), st.floats(0.3, 3))
def test_the_mean_is_kept_and_the_error_never_rises(seed, window):
    start, strength = np.random.default_rng(seed).normal(size=(2, 8))
    ratings = evolve(start, strength, within(window), np.linspace(0, 20, 30))
    assert ratings.mean(axis=1) == pytest.approx(start.mean())
    assert np.diff(energy(ratings, strength)).max() < 1e-8


def test_errors_among_equals_halve_as_elo_halves_them():
    # Each match takes K·p(1 − p) = K/4 of a small error away.
    found = forecast(np.zeros(100), 0.01, 400, 32)
    assert found.error_half_life == pytest.approx(np.log(2) / (32 / 173.718 / 4), rel=0.02)


def test_a_narrow_window_is_slow_to_correct_the_whole_scale():
    narrow, wide = (forecast(BELL, 0.3, window, 32) for window in (120, 600))
    assert narrow.stretch_half_life > 5 * wide.stretch_half_life
    assert not narrow.splits
    assert not wide.splits


def test_a_window_narrower_than_a_gap_splits_the_ladder_there():
    skills = np.r_[BELL / 4, BELL / 4 + 3]
    assert forecast(skills, 0.1, 100, 32).split_at == pytest.approx(1500 + 1.5 * 173.718, abs=40)
    assert not forecast(skills, 0.1, 800, 32).splits
