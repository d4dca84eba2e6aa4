import numpy as np
import pytest

from ladderline.pipeline.matchmaking import outcomes, theory
from ladderline.pipeline.matchmaking.particles import (
    ELO,
    FILTER,
    SCORES,
    Rules,
    generator,
    population,
    simulate,
)


def run(players, rules, periods, accuracy=0.0, seed=0):
    rng = generator(seed)
    skill, rating = population(players, accuracy, rng)
    return simulate(rules.spread * skill, rules.spread * rating, rules, periods, rng)


def test_a_population_has_exactly_the_moments_asked_for():
    skill, rating = population(7, 0.3, generator(0))
    assert np.cov(skill, rating, bias=True) == pytest.approx(np.array([[1, 0.3], [0.3, 1]]))


def test_one_period_of_a_large_pool_follows_the_transition():
    path = run(200_000, Rules(SCORES, 0.95, 0.5, 0.25, scale=0.7, noise=4), 1, accuracy=0.3)
    assert path.accuracy[0] == pytest.approx(0.450514, abs=0.005)
    assert path.sorting[0] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("players", "achieved"), [(10, 0.53), (30, 0.75), (100, 0.85), (300, 0.88)])
def test_small_pools_fall_short_of_the_sorting_asked_for(players, achieved):
    path = run(players, Rules(SCORES, 0.99, 0.9, 0.1, scale=1), 4_000)
    assert path.sorting.mean() == pytest.approx(achieved, abs=0.02)


def test_equal_ratings_are_not_rescaled():
    rng = generator(0)
    path = simulate(population(50_000, 0, rng)[0], np.zeros(50_000), Rules(SCORES, 0.99, 0.9, 0.1, 1), 2, rng)
    assert path.accuracy[0] == pytest.approx(0.571577, abs=0.01)
    assert path.sorting == pytest.approx([0, 0.9], abs=0.01)


def test_in_an_odd_pool_everyone_takes_turns_to_sit_out():
    rng = generator(0)
    path = simulate(population(5, 0, rng)[0], np.zeros(5), Rules(SCORES, 1, 0, 0.1, noise=0), 500, rng)
    assert path.accuracy[-1] == pytest.approx(1)


@pytest.mark.parametrize("update", [ELO, FILTER])
@pytest.mark.parametrize("sorting", [0, 0.75])
def test_wins_and_losses_settle_near_the_ceiling(update, sorting):
    best = outcomes.equilibrium_at(0.7, 0.99, sorting)
    scale = best.scale if update == ELO else 0
    path = run(2_000, Rules(update, 0.99, sorting, best.step, scale, spread=0.7), 500, accuracy=0.8)
    assert path.accuracy[200:].mean() == pytest.approx(
        theory.ceiling(0.99, 1 / (0.49 * best.information)), abs=0.02
    )


def test_policies_run_from_one_seed_share_their_luck():
    first, second, other = (
        run(200, Rules(ELO, 0.99, 0.5, gain, spread=0.7), 300, seed=seed).accuracy[100:]
        for gain, seed in ((0.15, 0), (0.16, 0), (0.16, 1))
    )
    assert np.std(first - second) < np.std(first - other)
