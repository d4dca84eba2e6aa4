import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ladderline.pipeline.matchmaking import outcomes, theory

accuracies, sortings = st.floats(0.01, 0.99), st.floats(0, 0.99)
persistences, noises = st.floats(0.5, 1), st.floats(0.01, 100)


def six_places(value):
    return pytest.approx(value, abs=6e-7)


@pytest.mark.parametrize(
    ("persistence", "ceilings"),
    [
        (0.995, (0.960172, 0.946340, 0.900483)),
        (0.99, (0.941019, 0.922073, 0.859920)),
        (0.95, (0.843997, 0.808846, 0.697237)),
    ],
)
def test_the_ceiling_has_its_reference_values(persistence, ceilings):
    assert [theory.ceiling(persistence, noise) for noise in (0.5, 1, 4)] == six_places(ceilings)


def test_the_transition_has_its_reference_values():
    assert theory.transition(0.5, 0.1, 0, 1, 0.99, 1) == six_places(0.564620)
    assert theory.transition(0.5, 0.1, 0.9, 1, 0.99, 1) == six_places(0.562433)
    assert theory.transition(0.3, 0.25, 0.5, 0.7, 0.95, 4) == six_places(0.450514)


def test_the_best_policy_has_its_reference_values():
    assert theory.optimal_gain(0.5, 1) == six_places(0.3)
    assert theory.optimal_transition(0, 0.99, 1) == six_places(0.571577)
    assert theory.optimal_transition(0.5, 0.99, 1) == six_places(0.682310)
    state = theory.steady_state(0.99, 1, 0.04)
    assert (state.gain, state.scale, state.sorting) == six_places((0.115255, 0.922073, 0.783098))


def test_the_best_sorting_tends_to_one_less_the_root_of_its_cost():
    assert theory.steady_state(1, 1, 0.04).sorting == pytest.approx(0.8)


def test_skills_that_do_not_persist_cannot_be_rated():
    assert theory.steady_state(0, 1, 0.04) == theory.SteadyState(0, 1 / 3, 0, 0)


@given(persistences, noises)
def test_the_ceiling_is_where_the_best_policy_rests(persistence, noise):
    ceiling = theory.ceiling(persistence, noise)
    assert theory.optimal_transition(ceiling, persistence, noise) == pytest.approx(ceiling)


@given(accuracies, st.floats(0.001, 1), sortings, st.floats(0.01, 3), noises)
def test_no_gain_or_scale_beats_the_best(accuracy, gain, sorting, scale, noise):
    best = theory.optimal_transition(accuracy, 0.99, noise)
    assert theory.transition(accuracy, gain, sorting, scale, 0.99, noise) <= best + 1e-12
    tuned = theory.optimal_gain(accuracy, noise)
    assert theory.transition(accuracy, tuned, sorting, accuracy, 0.99, noise) == pytest.approx(best)


@given(accuracies, noises)
def test_more_accuracy_now_gives_more_next_period(accuracy, noise):
    assert theory.optimal_transition(accuracy + 0.01, 0.99, noise) > theory.optimal_transition(
        accuracy, 0.99, noise
    )


@pytest.mark.parametrize(
    ("spread", "persistence", "information", "ceiling", "sorting", "elo_k", "points", "window"),
    [
        (0.7, 0.99, 0.224304, 0.801411, 0.7504, 28.23, 97.5, 119),
        (1.5, 0.999, 0.201617, 0.966379, 0.7930, 24.38, 251.8, 281),
    ],
)
def test_a_win_or_loss_ladder_has_its_reference_values(
    spread, persistence, information, ceiling, sorting, elo_k, points, window
):
    best = outcomes.best_equilibrium(spread, persistence, 0.04)
    assert (best.information, best.accuracy) == six_places((information, ceiling))
    assert round(best.sorting, 4) == sorting
    assert round(173.718 * best.step, 2) == elo_k
    assert round(173.718 * best.scale, 1) == points
    assert round(173.718 * outcomes.window_for(best.sorting, best.scale)) == window


def test_the_favourites_share_of_wins_agrees_with_sampling():
    gaps = np.random.default_rng(0).normal(0, 1.2 * math.sqrt(2 * (1 - 0.3)), 400_000)
    assert outcomes.favourite_wins(1.2, 0.3) == pytest.approx(np.mean(1 / (1 + np.exp(-abs(gaps)))), abs=1e-3)
